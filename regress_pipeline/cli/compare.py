"""`regress compare`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from regress_pipeline.cli.options import (
    DatasetOption,
    JsonOption,
    ModelArgument,
    RefreshOption,
    ReportOnlyOption,
)
from regress_pipeline.cli.output import console
from regress_pipeline.errors import RegressError, describe

if TYPE_CHECKING:
    from regress_pipeline.config.project import Partition
    from regress_pipeline.gate.diff import Diff


def compare(
    model: ModelArgument = None,
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
    report_only: ReportOnlyOption = False,
    refresh: RefreshOption = False,
) -> None:
    """Compare a model with the baseline. Exits 0 for pass, 1 for fail, 2 for error, 3 for inconclusive."""
    from regress_pipeline.config.project import project_root
    from regress_pipeline.gate.diff import Diff

    root, partition = project_root(), None
    try:
        partition = open_partition(root, dataset, model)
        with redirect_stdout(sys.stderr):  # Whatever else prints must not spoil --json.
            diff = _run(root, partition, report_only=report_only, refresh=refresh)
    except Exception as error:
        diff = Diff(verdict="error", reasons=describe(error).split("\n"))
    finish(root, partition, diff, as_json)


def open_partition(root: Path, dataset: str | None, model: str | None) -> "Partition":
    """The partition to compare, with its old verdict withdrawn, even if regress.yaml is broken."""
    from regress_pipeline.config.outline import read_outline
    from regress_pipeline.config.project import load_project
    from regress_pipeline.report.files import withdraw

    try:
        project = load_project(root)
    except RegressError:
        outline = read_outline(root)
        withdraw(root, dataset or outline.dataset, model or outline.candidate)
        raise
    partition = project.partition(dataset, model)
    withdraw(root, partition.dataset, partition.model)
    return partition


def finish(root: Path, partition: "Partition | None", diff: "Diff", as_json: bool) -> None:
    from regress_pipeline.report import files, terminal

    if as_json:
        sys.stdout.buffer.write(files.as_json(diff).encode())
    if not as_json or diff.verdict == "error":
        out = console(stderr=as_json or not diff.rates)
        terminal.show(out, diff)
        if partition and diff.rates:
            report = files.report_folder(root, partition) / "report.md"
            terminal.say(out, f"Report: {report.relative_to(root) if root == Path.cwd() else report}", "dim")
    raise typer.Exit(diff.exit_code)


def _run(root: Path, partition: "Partition", **settings: Any) -> "Diff":
    from regress_pipeline.cli.progress import on_stderr
    from regress_pipeline.orchestration.launch import launch
    from regress_pipeline.orchestration.resources import ProjectResource, Watcher

    watcher = Watcher(on_stderr())
    launch("compare", ProjectResource(root=str(root), **settings), partition, watcher)
    if watcher.meter.wanted:
        print(f"Bought in this run: {watcher.meter}", file=sys.stderr)
    if watcher.diff is None:
        raise RegressError("The run was stopped before it had a verdict. Run it again.")
    return watcher.diff
