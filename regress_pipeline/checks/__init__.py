"""Check types, and the engine that runs them in DuckDB."""
