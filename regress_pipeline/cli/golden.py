"""`regress golden`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from regress_pipeline.cli.output import console
from regress_pipeline.errors import RegressError, plural

if TYPE_CHECKING:
    from regress_pipeline.config.project import Partition, Project
    from regress_pipeline.golden.dataset import GoldenSet


def golden(
    version: Annotated[
        str | None, typer.Argument(help="A key under `datasets`. Default: the current one.")
    ] = None,
) -> None:
    """Build a dataset version's golden set, and stop there."""
    from regress_pipeline.config.project import load_project, project_root
    from regress_pipeline.report import tables, terminal

    project = load_project(project_root())
    partition = project.partition(version, project.config.candidate or project.config.baseline)
    built, out = _build(project, partition), console()
    routes = sorted(Counter(case.route for case in built.cases).items())
    terminal.show_table(out, tables.Table(["Route", "Cases"], [[r, str(n)] for r, n in routes], names=1))
    for note in built.notes:
        terminal.say(out, f"Note: {note}", "dim")
    state = "draft" if built.draft else "frozen"
    terminal.say(
        out, f"{built.version} ({state}): {plural(len(built.cases), 'case')} in {built.path}", "bold"
    )


def built_golden(project: "Project", partition: "Partition") -> "GoldenSet":
    """The golden set, through Dagster only if it has yet to be built."""
    from regress_pipeline.golden.dataset import load_golden
    from regress_pipeline.storage.tables import StaleError

    try:
        return load_golden(project, partition.dataset)
    except StaleError:
        return _build(project, partition)


def _build(project: "Project", partition: "Partition") -> "GoldenSet":
    from regress_pipeline.golden.dataset import load_golden
    from regress_pipeline.orchestration.launch import launch
    from regress_pipeline.orchestration.resources import ProjectResource, Watcher

    watcher = Watcher()
    if not launch("build_golden_set", ProjectResource(root=str(project.root)), partition, watcher):
        raise RegressError("\n".join(watcher.diff.reasons) if watcher.diff else "The run was stopped.")
    return load_golden(project, partition.dataset)
