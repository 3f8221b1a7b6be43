"""regress.yaml as validated models, and where a project keeps its files."""
