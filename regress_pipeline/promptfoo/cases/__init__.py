"""promptfoo's tests as cases."""
