"""Check results in, a verdict out."""
