"""What reads the files of earlier releases. A project that this release made never comes here."""
