"""A log file as records, whether it is JSON Lines, JSON, CSV or Parquet."""
