"""One file for each kind of personal data: how it is found, and what stands in for it."""
