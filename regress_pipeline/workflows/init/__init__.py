"""`regress init`: a whole project from logs."""
