"""A log file as rows, whether it is JSON Lines, JSON, CSV or Parquet."""
