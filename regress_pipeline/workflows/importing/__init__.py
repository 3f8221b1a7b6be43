"""promptfooconfig.yaml as a project."""
