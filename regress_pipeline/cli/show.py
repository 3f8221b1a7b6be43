"""`regress show`."""

from typing import Annotated

import typer

from regress_pipeline.cli.options import DatasetOption, ModelOption
from regress_pipeline.cli.output import console


def show(
    case: Annotated[str, typer.Argument(help="A case's id.")],
    model: ModelOption = None,
    dataset: DatasetOption = None,
) -> None:
    """Print one case in full: what it asks and expects, both models' replies, and every check."""
    from regress_pipeline.cli.views.case import show_case
    from regress_pipeline.comparison.latest import nearest_run
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.config.project import project_root

    project = load_project(project_root())
    partition = project.partition(dataset, model)
    show_case(console(), nearest_run(project, partition), partition, case)
