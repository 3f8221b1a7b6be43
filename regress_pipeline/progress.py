"""How a long stage tells the user how far it has come."""

import time
from collections.abc import Callable

_LINE_SECONDS = 10


class Progress:
    """This one shows nothing."""

    asks = False
    """Whether somebody is there to be asked, and wants to be."""

    def agrees(self, question: str) -> bool:
        return True

    def update(self, done: int, total: int, what: str) -> None:
        return

    def say(self, line: str) -> None:
        return

    def close(self) -> None:
        return


class PeriodicLines(Progress):
    """For logs, where a bar cannot redraw itself."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._last = time.monotonic()

    def say(self, line: str) -> None:
        self._write(line)

    def update(self, done: int, total: int, what: str) -> None:
        if time.monotonic() - self._last >= _LINE_SECONDS:
            self._last = time.monotonic()
            self._write(f"{done:,} of {total:,} {what}")
