"""The baseline of record: a model's request and its replies, committed, and never bought again."""
