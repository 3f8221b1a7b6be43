"""The files that a dataset can be, one module each. `datasets.casefile` chooses among them."""
