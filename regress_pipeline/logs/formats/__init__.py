"""A module per log format, and what the formats share."""
