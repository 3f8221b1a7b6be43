"""JSON, JSON Lines, CSV and YAML, read as people save them and with errors that name the line."""
