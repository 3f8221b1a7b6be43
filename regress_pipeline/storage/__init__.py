"""Files under `data/`: where they are, and how they are written, locked and versioned."""
