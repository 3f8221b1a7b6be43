"""Real servers: those that `.ci/with-servers` starts, and what a test needs to start its own."""

import os
import socket
import time

import pytest

PATIENCE_SECONDS = 240


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_until(happened, what, every=1):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := happened()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(every)
    return found


def server_url(name):
    """Where the script runs, as in CI, a missing server fails a test rather than skips it."""
    if url := os.environ.get(f"TEST_{name}_URL"):
        return url
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    stop("needs servers: run `.ci/with-servers make test-slow`")
