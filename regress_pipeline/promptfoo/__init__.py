"""Everything that reads promptfoo's files."""
