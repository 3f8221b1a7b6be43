"""`regress fix`: repairing a prompt for a new model, and proving that on cases that the search never saw."""

MAX_REPLIES = 600
"""For one route's search, unless the user says otherwise."""
