"""The commands that build, list and export dataset versions."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regress_pipeline.cli.options import DatasetArgument, DatasetOption, JsonOption
from regress_pipeline.cli.output import console, print_json, say, table
from regress_pipeline.cli.running import current_project, dagster_keeps_runs, opened
from regress_pipeline.errors import RegressError, plural, some

if TYPE_CHECKING:
    from regress_pipeline.config.project import Project
    from regress_pipeline.datasets.versions.golden_set import GoldenSet
    from regress_pipeline.workflows.traffic import Traffic

_MOST_REPLACED = 30
_NEVER_SHOWN = ("secret", "card", "cvv", "ssn")


def golden(
    version: DatasetArgument = None,
    freeze: Annotated[bool, typer.Option("--freeze", help="Make any later change to it an error.")] = False,
    note: Annotated[str | None, typer.Option(help="With --freeze: what changed in this version.")] = None,
    redraw: Annotated[bool, typer.Option("--redraw", help="Build a draft anew, without your edits.")] = False,
    replaced: Annotated[
        bool, typer.Option("--replaced", help="Only list the raw values that scrubbing replaces most often.")
    ] = False,
) -> None:
    """Build a dataset version's golden set, and stop there."""
    from regress_pipeline.datasets.sampling import coverage
    from regress_pipeline.datasets.versions import building
    from regress_pipeline.datasets.versions.golden_set import load_golden
    from regress_pipeline.report.datasets import show_golden

    if note and not freeze:
        raise RegressError(
            "--note goes with --freeze. For a draft, set `note` on the version in regress.yaml."
        )
    project = current_project()
    version = project.dataset(version)
    if replaced:
        _show_replaced(version)
        return
    with building.redrawing(project, version) if redraw else nullcontext():
        _materialize_golden(version)
    frozen = building.freeze(project, version, note) if freeze else []
    built, mix = load_golden(project, version), coverage.mix_of(project, version)
    show_golden(console(), built, mix, coverage.thin_spots(built, mix))
    if frozen:
        say(f"Froze {', '.join(frozen)}. Commit data/datasets/.")
    elif freeze:
        say(f"{version} was frozen already, and stays as it was.")


def _show_replaced(version: str) -> None:
    from regress_pipeline.datasets.sampling.drawing import most_replaced

    with opened(version) as run:
        found = most_replaced(run.inputs.project, version, run.inputs.progress)
    ranked = sorted(found.items(), key=lambda pair: (-pair[1], pair[0]))[:_MOST_REPLACED]
    rows = [[kind, "(not shown)" if kind in _NEVER_SHOWN else value, str(n)] for (kind, value), n in ranked]
    table(["Kind", "Value", "Turns"], rows)
    say(
        "These are raw values, and no file has them. To keep one, list it under `pii.allow`, and run "
        "`regress golden --redraw`.",
    )


def traffic(dataset: DatasetOption = None) -> None:
    """Set today's logs against the golden set: what is new, and what has shifted. Calls no model."""
    from regress_pipeline.workflows.traffic import measure_traffic

    with opened(dataset) as run:
        run.inputs.build_golden()
        found = measure_traffic(run.inputs)
    _show_traffic(found)
    if found.changes:
        say("Next: `regress update` drafts the next version from what is new.")


def update(dataset: DatasetOption = None) -> None:
    """Draft the next dataset version from what is new in the logs, with checks for new routes and tools."""
    from regress_pipeline.workflows.update import draft_update

    with opened(dataset) as run:
        done = draft_update(run.inputs)
    _show_traffic(done.traffic)
    for edit in done.edits:
        say(edit)
    drafted = f"Drafted {done.version}, with {plural(done.added, 'new case')}."
    drafted += " Look over regress.yaml, then run `regress compare`."
    say(drafted if done.version else "There is nothing to add.", "bold")


def _show_traffic(found: "Traffic") -> None:
    for change in found.changes:
        say(change, "yellow")
    say(found.headline, "bold")


def _built_golden(project: "Project", version: str) -> "GoldenSet":
    """The golden set, which is built first if need be."""
    from regress_pipeline.datasets.versions.golden_set import load_golden
    from regress_pipeline.storage.tables import StaleError

    try:
        return load_golden(project, version)
    except StaleError:
        with opened(version) as run:
            return run.inputs.build_golden()


def _materialize_golden(version: str) -> None:
    with opened(version) as run:
        if not dagster_keeps_runs():
            run.inputs.build_golden()
            return
        from regress_pipeline.orchestration.launch import launch

        run.inputs.default_to_baseline()
        if not launch("build_golden_set", run):
            raise RegressError("\n".join(run.diff.reasons) if run.diff else "The run was stopped.")


def datasets(
    old: Annotated[str | None, typer.Argument(help="Show what changed since this version.")] = None,
    new: Annotated[str | None, typer.Argument(help="Up to this one. Default: the current one.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the dataset versions, or show what changed between two."""
    from pydantic import RootModel

    from regress_pipeline.datasets.versions.catalogue import list_versions, version_changes
    from regress_pipeline.replay.baseline import with_record
    from regress_pipeline.report.datasets import show_changes, show_versions

    project = current_project()
    if old is None:
        versions = [with_record(project, version) for version in list_versions(project)]
        return print_json(RootModel(versions)) if as_json else show_versions(console(), versions)
    found = version_changes(*(_built_golden(project, project.dataset(version)) for version in (old, new)))
    return print_json(found) if as_json else show_changes(console(), found)


def export(
    version: DatasetArgument = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write. Default: review-VERSION.csv.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a dataset as CSV for review in a spreadsheet. It reads back as a `file:` with nothing lost."""
    from regress_pipeline.datasets.files.review_csv import EXCEL_CELL_LIMIT, write_review
    from regress_pipeline.storage.files import path_part

    project = current_project()
    version = project.dataset(version)
    path = output or Path(f"review-{path_part(version)}.csv")
    if path.suffix.lower() != ".csv":
        raise RegressError(f"{path}: would not be read back as CSV. Give it a name that ends in .csv.")
    if path.exists() and not force:
        raise RegressError(f"{path}: exists, and may hold a review. Name another with -o, or add --force.")
    cases = _built_golden(project, version).cases
    too_long = write_review(path, cases)
    say(f"Wrote {plural(len(cases), 'case')} of {version} to {path}.")
    say("To use it once reviewed, add a version under `datasets` with it as the `file`.")
    if too_long:
        say(
            f"Warning: Excel damages a cell of over {EXCEL_CELL_LIMIT:,} characters, as in {some(too_long)}. "
            "Use LibreOffice or a text editor.",
            stderr=True,
        )
