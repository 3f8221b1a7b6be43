"""Samples in, a verdict out. It reads no file of the project, and spends nothing."""
