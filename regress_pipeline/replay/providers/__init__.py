"""A file for each live provider, under its name in regress.yaml, and the APIs that providers speak."""
