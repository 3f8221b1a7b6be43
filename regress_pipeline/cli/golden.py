"""`regress golden`."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from regress_pipeline.cli.output import console
from regress_pipeline.cli.running import opened
from regress_pipeline.errors import RegressError

if TYPE_CHECKING:
    from regress_pipeline.config.project import Project
    from regress_pipeline.datasets.versions.golden_set import GoldenSet


def golden(
    version: Annotated[
        str | None, typer.Argument(help="A key under `datasets`. Default: the current one.")
    ] = None,
    freeze: Annotated[bool, typer.Option("--freeze", help="Make any later change to it an error.")] = False,
    note: Annotated[str | None, typer.Option(help="With --freeze: what changed in this version.")] = None,
    redraw: Annotated[bool, typer.Option("--redraw", help="Build a draft anew, without your edits.")] = False,
) -> None:
    """Build a dataset version's golden set, and stop there."""
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.datasets.sampling import coverage
    from regress_pipeline.datasets.versions import building
    from regress_pipeline.datasets.versions.golden_set import load_golden
    from regress_pipeline.report.datasets import show_golden
    from regress_pipeline.report.terminal import say

    if note and not freeze:
        raise RegressError(
            "--note goes with --freeze. For a draft, set `note` on the version in regress.yaml."
        )
    project, out = load_project(project_root()), console()
    version = project.dataset(version)
    with building.redrawing(project, version) if redraw else nullcontext():
        _materialize(version)
    frozen = building.freeze(project, version, note) if freeze else []
    built, mix = load_golden(project, version), coverage.mix_of(project, version)
    show_golden(out, built, mix, coverage.thin_spots(built, mix))
    if frozen:
        say(out, f"Froze {', '.join(frozen)}. Commit data/datasets/.")
    elif freeze:
        say(out, f"{version} was frozen already, and stays as it was.")


def built_golden(project: "Project", version: str) -> "GoldenSet":
    """The golden set, which is built first if need be."""
    from regress_pipeline.datasets.versions.golden_set import load_golden
    from regress_pipeline.storage.tables import StaleError

    try:
        return load_golden(project, version)
    except StaleError:
        with opened(version) as engine:
            return engine.build_golden()


def _materialize(version: str) -> None:
    from regress_pipeline.orchestration.launch import launch

    with opened(version) as engine:
        engine.default_to_baseline()
        if not launch("build_golden_set", engine):
            raise RegressError("\n".join(engine.diff.reasons) if engine.diff else "The run was stopped.")
