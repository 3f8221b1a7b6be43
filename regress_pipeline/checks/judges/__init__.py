"""Checks that ask a model: the questions, the calls, and the audit of the answers."""
