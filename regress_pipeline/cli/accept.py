"""`regress accept`."""

from typing import Annotated

import typer

from regress_pipeline.cli.options import DatasetOption, ModelOption
from regress_pipeline.cli.output import console


def accept(
    cases: Annotated[list[str], typer.Argument(help="The ids of the cases.")],
    reason: Annotated[str, typer.Option(help="Why the new behaviour is right. It is recorded.")],
    model: ModelOption = None,
    dataset: DatasetOption = None,
) -> None:
    """Take the candidate's behaviour as expected, in a new dataset version. Exits 1 if a case stays red."""
    from regress_pipeline.cli.views.triage import show_acceptance
    from regress_pipeline.comparison.project import load_project, open_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.report.decisions import command
    from regress_pipeline.report.terminal import say
    from regress_pipeline.storage.locks import locked
    from regress_pipeline.workflows.accept import accept_cases

    root, out = project_root(), console()
    with locked(load_project(root).work_folder() / "accept.claim"):
        project = open_project(root)  # Read again, in case we waited for another acceptance.
        partition = project.partition(dataset, model)
        done = accept_cases(project, partition, cases, reason)
    show_acceptance(out, done)
    if done.version:
        where = None if load_project(root).dataset() == done.version else done.version
        step = command("compare", [partition.model], dataset=where)
        say(out, f"Next: `{step}`, then commit regress.yaml and data/datasets/.")
    raise typer.Exit(1 if done.refused else 0)
