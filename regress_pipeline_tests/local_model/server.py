"""SmolLM2-135M-Instruct under llama.cpp, prepared on first use and served on loopback."""

import hashlib
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from filelock import FileLock

from regress_pipeline_tests.servers import free_port

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "regress-pipeline-tests"
STARTUP_SECONDS = 120


class NoServerError(Exception):
    """llama.cpp is not installed, and nothing here can install it."""


@contextmanager
def serve(log, model=MODEL, threads=1):
    """Yield the server's address, without `/v1`. What the server prints goes to the file `log`."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        program, weights = _program(), _weights(model)
    port = free_port()
    command = [
        *(program, "--model", weights, "--alias", model, "--offline"),
        *("--host", "127.0.0.1", "--port", str(port)),
        *("--ctx-size", "2048", "--parallel", "1", "--threads", str(threads)),
        *("--jinja", "--chat-template-file", HERE / "chat_template.jinja"),
    ]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not _healthy(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"llama-server did not start:\n{log.read_text(errors='replace')}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def _program():
    # A conda environment cannot be renamed into place, so a marker says that it is whole.
    prefix = CACHE / "llama.cpp"
    marker = prefix / ".installed"
    if not marker.exists():
        if installed := shutil.which("llama-server"):
            return installed
        if not shutil.which("micromamba"):
            raise NoServerError("neither llama-server nor micromamba is on PATH")
        shutil.rmtree(prefix, ignore_errors=True)
        package = ["--override-channels", "--channel", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, *package], check=True)
        marker.touch()
    return prefix / "bin" / "llama-server"


def _weights(model):
    version = hashlib.sha256(model.encode() + (HERE / "conversion.py").read_bytes()).hexdigest()[:12]
    weights = CACHE / f"smollm2-{version}.gguf"
    if not weights.exists():
        from huggingface_hub import snapshot_download

        from regress_pipeline_tests.local_model.conversion import FILES, convert

        partial = CACHE / "partial.gguf"
        convert(Path(snapshot_download(model, allow_patterns=FILES)), partial)
        partial.replace(weights)
    return weights


def _healthy(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
