"""Cases in, replies out: the providers and the runner."""
