"""How a command starts a run, and shows its progress: a bar in a terminal, or a line now and then."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

from regress_pipeline.cli.output import console
from regress_pipeline.progress import PeriodicLines, Progress

if TYPE_CHECKING:
    from regress_pipeline.comparison.run import Run
    from regress_pipeline.config.project import Project
    from regress_pipeline.model.run import RunKind


def current_project(model: str | None = None) -> "Project":
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.comparison.vendor_ids import with_model
    from regress_pipeline.config.project import project_root

    return with_model(load_project(project_root()), model)


def dagster_keeps_runs() -> bool:
    """If not, Dagster would take a second to start and then forget the run, so the stages run without it."""
    return bool(os.environ.get("DAGSTER_HOME"))


@contextmanager
def opened(
    dataset: str | None,
    model: str | None = None,
    kind: "RunKind" = "compare",
    *,
    refresh: bool = False,
    gate: Mapping[str, object] | None = None,
    batch: bool | None = None,
    wait: bool = True,
    yes: bool = False,
) -> Iterator["Run"]:
    """A run that shows its progress, and at the end what it bought."""
    from regress_pipeline.comparison.inputs import Inputs
    from regress_pipeline.comparison.run import Run
    from regress_pipeline.config.project import project_root

    inputs = Inputs(project_root(), dataset, model, gate=gate, progress=progress_on_stderr(asks=not yes))
    run = Run(inputs, kind, refresh=refresh, batch=batch, wait=wait)
    try:
        with run, redirect_stdout(sys.stderr):  # Whatever else prints must not spoil --json.
            yield run
    finally:
        if run.budget.wanted:
            print(f"Bought in this run: {run.budget}", file=sys.stderr)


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
