"""How a command that gives a verdict begins and ends."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from regress_pipeline.cli.output import console
from regress_pipeline.errors import RegressError

if TYPE_CHECKING:
    from regress_pipeline.config.project import Partition
    from regress_pipeline.gate.diff import Diff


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
            report = files.report_folder(root, partition) / "report.html"
            terminal.say(out, f"Report: {report.relative_to(root) if root == Path.cwd() else report}", "dim")
    raise typer.Exit(diff.exit_code)
