"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress

from regress_pipeline.cli.output import console
from regress_pipeline.progress import PeriodicLines, Progress
from regress_pipeline.replay.client.budget import Budget


class Bar(Progress):
    def __init__(self) -> None:
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeRemainingColumn(),
            console=console(stderr=True),
            transient=True,
        )
        self._task = self._bar.add_task("")

    def update(self, done: int, total: int, what: str) -> None:
        self._bar.update(self._task, total=total, completed=done, description=what)
        self._bar.start()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


@contextmanager
def metered(cap: float | None = None) -> Iterator[Budget]:
    """A meter that shows its progress, and at the end what was bought."""
    budget = Budget(cap, Bar() if sys.stderr.isatty() else PeriodicLines(_on_stderr))
    try:
        yield budget
    finally:
        if budget.wanted:
            _on_stderr(f"Bought in this run: {budget}")


def _on_stderr(line: str) -> None:
    print(line, file=sys.stderr)
