"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import sys

from regress_pipeline.cli.output import console
from regress_pipeline.progress import PeriodicLines, Progress


class Bar(Progress):
    def __init__(self, *, asks: bool) -> None:
        from rich import progress

        self.asks = asks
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

    def say(self, line: str) -> None:
        _on_stderr(line)

    def agrees(self, question: str) -> bool:
        self.close()
        self.say(f"{question} [y/N] (--yes skips this question.)")
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


def progress_on_stderr(*, asks: bool = False) -> Progress:
    return Bar(asks=asks and sys.stdin.isatty()) if sys.stderr.isatty() else PeriodicLines(_on_stderr)


def _on_stderr(line: str) -> None:
    print(line, file=sys.stderr)
