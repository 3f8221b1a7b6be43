"""How a command opens the engine, and how one that gives a verdict ends."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from regress_pipeline.cli.output import console
from regress_pipeline.errors import describe

if TYPE_CHECKING:
    from regress_pipeline.comparison.engine import Engine


@contextmanager
def opened(
    dataset: str | None,
    model: str | None = None,
    *,
    refresh: bool = False,
    gate: Mapping[str, object] | None = None,
    batch: bool | None = None,
    wait: bool = True,
) -> Iterator["Engine"]:
    """An engine that shows its progress, and at the end what it bought."""
    from regress_pipeline.cli.progress import progress_on_stderr
    from regress_pipeline.comparison.engine import Engine
    from regress_pipeline.config.project import project_root

    engine = Engine(
        project_root(),
        dataset,
        model,
        gate=gate,
        refresh=refresh,
        batch=batch,
        wait=wait,
        progress=progress_on_stderr(),
    )
    try:
        with engine, redirect_stdout(sys.stderr):  # Whatever else prints must not spoil --json.
            yield engine
    finally:
        if engine.budget.wanted:
            print(f"Bought in this run: {engine.budget}", file=sys.stderr)


def give_verdict(
    opening: AbstractContextManager["Engine"],
    work: Callable[["Engine"], object],
    as_json: bool,
    *,
    by_dagster: bool = False,
    verbose: bool = False,
) -> NoReturn:
    """Show the verdict that the work ends with, and exit with its code. Any fault makes it `error`."""
    from regress_pipeline.comparison.engine import STOPPED
    from regress_pipeline.report import files, terminal
    from regress_pipeline.report.decisions import command

    with opening as engine:
        try:
            engine.begin()
            work(engine)
        except Exception as error:
            engine.fail(describe(error))
            by_dagster = False
        if not by_dagster and os.environ.get("DAGSTER_HOME"):
            _show_in_dagster(engine)
    diff = engine.diff or engine.broken(STOPPED)
    if as_json:
        sys.stdout.buffer.write(files.as_json(diff).encode())
    if not as_json or diff.verdict == "error":
        out = console(stderr=as_json or not diff.rates)
        terminal.show(out, diff, verbose=verbose)
        if engine.reports and diff.rates:
            report, root = engine.reports / "report.html", engine.root
            terminal.say(out, f"Report: {report.relative_to(root) if root == Path.cwd() else report}", "dim")
            if diff.verdict == "fail" and any(change.ruling is None for change in diff.rulings.values()):
                step = command("review", [], model=diff.candidate, dataset=diff.dataset)
                terminal.say(out, f"To rule on the changes in your browser: {step}", "dim")
    raise typer.Exit(diff.exit_code)


def _show_in_dagster(engine: "Engine") -> None:
    from regress_pipeline.orchestration.launch import record

    try:
        if engine.diff and engine.reports:
            record(engine.diff, engine.reports)
    except Exception:
        print("The Dagster UI could not be told of this verdict. Check DAGSTER_HOME.", file=sys.stderr)
