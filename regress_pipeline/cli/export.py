"""`regress export`."""

from pathlib import Path
from typing import Annotated

import typer

from regress_pipeline.cli.golden import built_golden
from regress_pipeline.cli.output import console
from regress_pipeline.errors import RegressError, plural, some


def export(
    version: Annotated[
        str | None, typer.Argument(help="A key under `datasets`. Default: the current one.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write. Default: review-VERSION.csv.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a dataset as CSV for review in a spreadsheet. It reads back as a `file:` with nothing lost."""
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.datasets.files.review_csv import EXCEL_CELL_LIMIT, write_review
    from regress_pipeline.report.terminal import say
    from regress_pipeline.storage.files import path_part

    project = load_project(project_root())
    version = project.dataset(version)
    path = output or Path(f"review-{path_part(version)}.csv")
    if path.suffix.lower() != ".csv":
        raise RegressError(f"{path}: would not be read back as CSV. Give it a name that ends in .csv.")
    if path.exists() and not force:
        raise RegressError(f"{path}: exists, and may hold a review. Name another with -o, or add --force.")
    cases = built_golden(project, version).cases
    too_long = write_review(path, cases)
    say(console(), f"Wrote {plural(len(cases), 'case')} of {version} to {path}.")
    say(console(), "To use it once reviewed, add a version under `datasets` with it as the `file`.")
    if too_long:
        say(
            console(stderr=True),
            f"Warning: Excel damages a cell of over {EXCEL_CELL_LIMIT:,} characters, as in {some(too_long)}. "
            "Use LibreOffice or a text editor.",
        )
