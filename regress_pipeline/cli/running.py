"""How a command starts a run, and how one that gives a verdict ends."""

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
    from regress_pipeline.cli.progress import progress_on_stderr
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


def give_verdict(
    opening: AbstractContextManager["Run"],
    work: Callable[["Run"], object],
    as_json: bool,
    *,
    by_dagster: bool = False,
    verbose: bool = False,
) -> NoReturn:
    """Show the verdict that the work ends with, and exit with its code. Any fault makes it `error`."""
    from regress_pipeline.comparison.run import STOPPED
    from regress_pipeline.report import files, terminal
    from regress_pipeline.report.decisions import command

    with opening as run:
        try:
            run.begin()
            work(run)
        except Exception as error:
            run.fail(describe(error))
            by_dagster = False
        if not by_dagster and dagster_keeps_runs():
            _show_in_dagster(run)
    diff = run.diff or run.broken(STOPPED)
    if as_json:
        sys.stdout.buffer.write(files.as_json(diff).encode())
    if not as_json or diff.verdict == "error":
        out = console(stderr=as_json or not diff.rates)
        terminal.show(out, diff, verbose=verbose)
        if run.reports and diff.rates:
            report, project = run.reports / "report.html", run.inputs.project
            terminal.say(
                out, f"Report: {project.shown(report) if project.root == Path.cwd() else report}", "dim"
            )
            if diff.verdict == "fail" and any(change.ruling is None for change in diff.reviewable.values()):
                step = command("review", [], model=diff.candidate, dataset=diff.dataset)
                terminal.say(out, f"To rule on the changes in your browser: {step}", "dim")
    raise typer.Exit(diff.exit_code)


def _show_in_dagster(run: "Run") -> None:
    from regress_pipeline.orchestration.launch import record

    try:
        if run.diff and run.reports:
            record(run)
    except Exception:
        print("The Dagster UI could not be told of this verdict. Check DAGSTER_HOME.", file=sys.stderr)
