"""The files that a dataset can be, one module each. `golden.casefile` chooses among them."""
