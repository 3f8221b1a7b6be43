"""The index of the logs: a row per turn, with its text only as keyed hashes."""
