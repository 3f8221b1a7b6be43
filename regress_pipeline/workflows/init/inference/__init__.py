"""Checks inferred from scrubbed cases. Nothing here knows the name of a tool, a route or a field."""
