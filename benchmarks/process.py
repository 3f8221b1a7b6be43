"""Measuring a command, and running a server for it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

REGRESS = Path(sys.executable).with_name("regress")


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def measure(
    command: Sequence[str | Path],
    cwd: Path,
    env: Mapping[str, str] | None = None,
    exits: Collection[int] = (0,),
) -> Cost:
    """The whole process with its children. One that exits in another way ends the benchmark."""
    started = time.monotonic()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in exits:
            output.seek(0)
            sys.exit(f"{' '.join(map(str, command))} exited {process.returncode}.\n{output.read()[-2000:]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, megabytes)


@contextmanager
def serving(module: str) -> Iterator[str]:
    """The address of a server that prints its port."""
    with subprocess.Popen([sys.executable, "-m", module], stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()
