"""Where log files are: on disk or in object storage."""
