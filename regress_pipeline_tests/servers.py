"""The servers that `.ci/with-servers` starts."""

import os

import pytest


def server_url(name):
    """Where the script runs, as in CI, a missing server fails a test rather than skips it."""
    if url := os.environ.get(f"TEST_{name}_URL"):
        return url
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    stop("needs servers: run `.ci/with-servers make test-slow`")
