"""Calling a model: the reply store, retries, concurrency and the budget."""
