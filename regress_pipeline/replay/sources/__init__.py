"""Where a reply comes from: a live model, a file of recorded replies, or the promoted baseline."""
