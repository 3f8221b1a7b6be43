"""Production logs, read as turns and indexed without their text."""
