"""The records that every stage shares: messages, cases, replies and the diff. None of them does I/O."""
