"""One file for each check type. A file here is found by itself: see `checks.catalog`."""
