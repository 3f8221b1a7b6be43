"""One file for each way of getting a reply."""
