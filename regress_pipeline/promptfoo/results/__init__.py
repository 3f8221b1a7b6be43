"""promptfoo's results as recorded replies."""
