"""A diff as people read it: in the terminal, in Markdown and on disk."""
