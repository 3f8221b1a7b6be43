"""Cases in, replies out."""
