"""How a command that gives a verdict begins and ends."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from regress_pipeline.cli.output import console
from regress_pipeline.errors import RegressError

if TYPE_CHECKING:
    from regress_pipeline.config.project import Partition
    from regress_pipeline.model.diff import Diff


def open_partition(root: Path, dataset: str | None, model: str | None, held: ExitStack) -> "Partition":
    """The partition to compare, with its old verdict withdrawn, even if regress.yaml is broken.

    Until `held` closes, another command on it waits: the two would replace each other's files.
    """
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.config.outline import read_outline
    from regress_pipeline.report.files import withdraw
    from regress_pipeline.storage.locks import locked

    try:
        project = load_project(root)
    except RegressError:
        outline = read_outline(root)
        withdraw(root, dataset or outline.dataset, model or outline.candidate)
        raise
    partition = project.partition(dataset, model)
    waiting = f"Waiting for another run of {partition.model} on {partition.dataset} to end."
    try:
        claim = project.run_file(partition, "verdict").with_suffix(".claim")
        held.enter_context(locked(claim, lambda: print(waiting, file=sys.stderr)))
    finally:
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
