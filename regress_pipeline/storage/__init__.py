"""How files are read and written: atomically, strictly, and with a version."""
