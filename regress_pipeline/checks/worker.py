"""A user's check function in a process of its own, which can be stopped whatever the function does.

Each request and each answer is a line of JSON. `python -m` on this module is the other end.
"""

import atexit
import faulthandler
import inspect
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from regress_pipeline.errors import RegressError
from regress_pipeline.usercode import described, load_function

_LOAD_SECONDS = 120


class Worker:
    def __init__(self, folder: Path, name: str, root: Path) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        self._loaded = False
        self._broken: str | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-B", "-m", __name__, str(folder), name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=root,
        )
        threading.Thread(target=self._listen, daemon=True).start()
        atexit.register(self.stop)

    @property
    def given_up(self) -> bool:
        return self._broken is not None

    def call(self, arguments: list[Any], seconds: float) -> Any:
        """A function that could not be loaded, hung or crashed is not tried again."""
        assert self._process.stdin is not None
        with self._lock:
            if self._broken is None and not self._loaded:
                self._broken, self._loaded = self._answer(_LOAD_SECONDS).get("error"), True
            if self._broken is not None:
                raise RegressError(self._broken)
            with suppress(OSError):  # A process that has ended is reported with its answer.
                self._process.stdin.write(json.dumps([arguments, seconds]).encode() + b"\n")
                self._process.stdin.flush()
            answer = self._answer(seconds)
        if "error" in answer:
            raise RegressError(answer["error"])
        return answer["result"]

    def _answer(self, seconds: float) -> dict[str, Any]:
        try:
            if line := self._answers.get(timeout=seconds):
                return dict(json.loads(line))
            self._broken = f"{self._name} ended its process, and was given up. Make it return."
        except Empty:
            self._broken = (
                f"{self._name} took over {seconds:g} s, and was given up. Mend it, or raise `timeout`."
            )
        self.stop()
        return {"error": self._broken}

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                self._answers.put(line)
        self._answers.put(b"")

    def stop(self) -> None:
        assert self._process.stdin is not None
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()


_workers: dict[tuple[Path, str, Path, str], Worker] = {}
_runs: set[object] = set()


def worker(folder: Path, name: str, root: Path, version: str) -> Worker:
    """One for all the checks that name a function. An edited module is a new `version`."""
    if (key := (folder, name, root, version)) not in _workers:
        _workers[key] = Worker(folder, name, root)
    return _workers[key]


@contextmanager
def workers_in_use() -> Iterator[None]:
    """They are stopped as the last run in this process ends, so that the next one loads the code anew."""
    _runs.add(run := object())
    try:
        yield
    finally:
        _runs.remove(run)
        while _workers and not _runs:
            _workers.popitem()[1].stop()


def _plain(value: Any) -> Any:
    """What JSON lacks: numpy's scalars, and a result that is an object."""
    return value.item() if hasattr(value, "item") else vars(value)


def _serve(folder: Path, name: str) -> None:
    # What the function prints or reads must not touch the requests and answers.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        faulthandler.dump_traceback_later(_LOAD_SECONDS + 5, exit=True)
        function = load_function(folder, name)
    except RegressError as error:
        print(json.dumps({"error": str(error)}), file=answers)
        return
    faulthandler.cancel_dump_traceback_later()
    print("{}", file=answers)
    for line in requests:
        arguments, seconds = json.loads(line)
        faulthandler.dump_traceback_later(seconds + 5, exit=True)  # In case the run itself is killed.
        try:
            result = function(*arguments)
            if inspect.iscoroutine(result):
                import asyncio

                result = asyncio.run(result)
            answer = json.dumps({"result": result}, default=_plain)
        except BaseException as error:
            answer = json.dumps({"error": f"{name} raised {described(error)}"})
        faulthandler.cancel_dump_traceback_later()
        print(answer, file=answers)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), sys.argv[2])
