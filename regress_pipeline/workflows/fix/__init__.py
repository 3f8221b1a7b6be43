"""`regress fix`: repairing a prompt for a new model, and proving that on cases that the search never saw."""
