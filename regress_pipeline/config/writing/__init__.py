"""Writing regress.yaml and the other files of a new project."""
