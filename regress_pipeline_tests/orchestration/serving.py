"""A real Dagster webserver and daemon on loopback, for a project in a temporary folder."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from regress_pipeline_tests.projects import REPOSITORY
from regress_pipeline_tests.servers import PATIENCE_SECONDS, free_port, wait_until


@contextmanager
def serving(root, module="regress_pipeline.definitions"):
    """Yield the address. `root` is the instance's home too, and may have its settings."""
    if not (root / "dagster.yaml").exists():
        shutil.copy(REPOSITORY / "dagster.yaml", root)
    workspace = (REPOSITORY / "workspace.yaml").read_text()
    (root / "workspace.yaml").write_text(workspace.replace("regress_pipeline.definitions", module))
    port = free_port()
    server = subprocess.Popen(
        [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml", "-h", "127.0.0.1", "-p", str(port)],
        cwd=root,
        env=os.environ | {"DAGSTER_HOME": str(root), "REGRESS_PROJECT": str(root)},
        # A background job inherits an ignored SIGINT, and Dagster then ignores SIGTERM too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def listening():
        assert server.poll() is None, "Dagster stopped."
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(listening, "the webserver")
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait(PATIENCE_SECONDS)


def graphql(address, query):
    """The value of the query's one field."""
    with closing(HTTPConnection(address.removeprefix("http://"), timeout=PATIENCE_SECONDS)) as connection:
        connection.request(
            "POST", "/graphql", json.dumps({"query": query}), {"Content-Type": "application/json"}
        )
        answer = json.load(connection.getresponse())
    assert "errors" not in answer, answer
    return next(iter(answer["data"].values()))
