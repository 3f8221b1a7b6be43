"""The name model: getting it, running it, and choosing what it reads."""
