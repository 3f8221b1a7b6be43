"""What reads the files of earlier releases. A project that this release made never comes here.

Each module builds on the code whose older files it reads, and that code imports it only on meeting one.
"""
