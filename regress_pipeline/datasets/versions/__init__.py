"""Building, freezing and reading the versions of the golden set."""
