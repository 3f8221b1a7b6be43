"""Mutation testing for a suite: damage good replies, and see which checks notice."""
