telemetry:
  enabled: false
nux:  # the newsletter dialog that would cover the first page
  enabled: false
python_logs:
  python_log_level: INFO
