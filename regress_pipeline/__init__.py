"""Find out whether a new LLM or prompt breaks your app before it ships."""

import os

# Libraries read these when they are imported or started, so they are set before anything else runs.
os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
