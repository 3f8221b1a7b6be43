"""`regress` in a process of its own, with a fault. Each is forked from one that has done the imports."""

import io
import multiprocessing
import os
import resource
import signal
import sys
from contextlib import contextmanager
from fnmatch import fnmatch
from itertools import count
from pathlib import Path

import pytest

from regress_pipeline.cli.main import main
from regress_pipeline_tests.projects import Outcome

KILLED = -signal.SIGKILL
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads its own size from /proc")

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "pytest",
        "openai",
        "genai_prices",
        "regress_pipeline.cli.main",
        "regress_pipeline.orchestration.launch",
        "regress_pipeline.privacy.scrubber",
        "regress_pipeline.logs.index",
    ]
)


def kill_before(pattern, spared=0):
    """SIGKILL when a file has been written in full and is about to take a name that fits the pattern."""
    seen = count()

    def hook(event, arguments):
        if event == "os.rename" and fnmatch(str(arguments[1]), pattern) and next(seen) == spared:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def fill_disk_at(pattern):
    """From the moment that a file of this name is in place, no file can grow."""

    def hook(event, arguments):
        if event == "os.rename" and fnmatch(str(arguments[1]), pattern):
            resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))

    sys.addaudithook(hook)


def cap(megabytes, cpu_seconds):
    """Memory beyond what the imports took. Past either cap, the command fails in another way."""
    pages = int(Path("/proc/self/statm").read_text().split()[5])
    memory = pages * resource.getpagesize() + megabytes * 1_000_000
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))


def _child(root, arguments, fault, environment, pipe):
    os.chdir(root)
    os.environ.clear()
    os.environ.update(environment)
    streams = sys.stdout, sys.stderr = [io.TextIOWrapper(io.BytesIO(), write_through=True) for _ in range(2)]
    sys.argv = ["regress", *arguments]
    if fault:
        fault[0](*fault[1:])
    try:
        main()
    except SystemExit as stopped:
        pipe.send(Outcome(stopped.code or 0, *(stream.buffer.getvalue().decode() for stream in streams)))


@contextmanager
def started(root, *arguments, fault=()):
    """Gives a function that waits for the outcome. `fault` is one of the above, then its arguments."""
    ours, theirs = _FORKS.Pipe(duplex=False)
    process = _FORKS.Process(target=_child, args=(root, arguments, fault, dict(os.environ), theirs))
    process.start()
    theirs.close()

    def outcome():
        assert ours.poll(300), "the command hangs"
        try:
            return ours.recv()
        except EOFError:
            process.join()
            return Outcome(process.exitcode, "", "")

    try:
        yield outcome
    finally:
        process.kill()
        process.join()
        ours.close()


def forked(root, *arguments, fault=()):
    with started(root, *arguments, fault=fault) as outcome:
        return outcome()
