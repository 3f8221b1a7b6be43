"""The commands that read past runs, and act on what they found."""

from typing import Annotated

import typer

from regress_pipeline.cli.options import (
    BatchOption,
    DatasetOption,
    JsonOption,
    ModelArgument,
    ModelOption,
    YesOption,
)
from regress_pipeline.cli.output import console, print_result, say
from regress_pipeline.cli.running import current_project, opened


def show(
    case: Annotated[str, typer.Argument(help="A case's id.")],
    model: ModelOption = None,
    dataset: DatasetOption = None,
) -> None:
    """Print one case in full: what it asks and expects, both models' replies, and every check."""
    from regress_pipeline.cli.views.case import show_case
    from regress_pipeline.comparison.latest import nearest_run

    project = current_project(model)
    partition = project.partition(dataset, model)
    show_case(console(), nearest_run(project, partition), partition, case)


def accept(
    cases: Annotated[list[str], typer.Argument(help="The ids of the cases.")],
    reason: Annotated[str, typer.Option(help="Why the new behaviour is right. It is recorded.")],
    model: ModelOption = None,
    dataset: DatasetOption = None,
) -> None:
    """Take the candidate's behaviour as expected, in a new dataset version. Exits 1 if a case stays red."""
    from regress_pipeline.cli.views.triage import show_acceptance
    from regress_pipeline.comparison.project import load_project, open_project
    from regress_pipeline.comparison.vendor_ids import with_model
    from regress_pipeline.config.project import project_root
    from regress_pipeline.report.decisions import command
    from regress_pipeline.storage.locks import locked
    from regress_pipeline.workflows.accept import accept_cases

    root = project_root()
    with locked(load_project(root).work_folder() / "accept.claim"):
        # Read again, in case we waited for another acceptance.
        project = with_model(open_project(root), model)
        partition = project.partition(dataset, model)
        done = accept_cases(project, partition, cases, reason)
    show_acceptance(console(), done)
    if done.version:
        where = None if load_project(root).dataset() == done.version else done.version
        step = command("compare", [partition.model], dataset=where)
        say(f"Next: `{step}`, then commit regress.yaml and data/datasets/.")
    raise typer.Exit(1 if done.refused else 0)


def rank(dataset: DatasetOption = None, as_json: JsonOption = False) -> None:
    """Set the compared models side by side on verdict, quality, latency and cost. Calls no model."""
    from regress_pipeline.cli.views.triage import show_ranking
    from regress_pipeline.workflows.rank import rank_models

    project = current_project()
    ranking = rank_models(project, project.dataset(dataset))
    print_result(ranking, show_ranking, as_json)


def history(
    case: Annotated[str | None, typer.Argument(help="A case's id, to see how it did in each run.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List past runs, newest first, and what they cost. Calls no model."""
    from regress_pipeline.cli.views.history import show_history
    from regress_pipeline.comparison.history import read_history
    from regress_pipeline.config.project import config_file, data_folder, project_root

    found = read_history(data_folder(config_file(project_root()).parent), case)
    print_result(found, show_history, as_json)


def prune(
    keep: Annotated[int, typer.Option(min=0, help="How many runs stay, of each model on each dataset.")] = 50,
    yes: Annotated[bool, typer.Option("--yes", help="Remove them. Without this, nothing changes.")] = False,
) -> None:
    """Show the old runs, and the stored replies that only they read. With --yes, remove them."""
    from regress_pipeline.cli.views.history import show_pruning
    from regress_pipeline.comparison.pruning import plan_pruning

    pruning = plan_pruning(current_project(), keep)
    if yes:
        pruning.carry_out()
    show_pruning(console(), pruning, done=yes)


def promote(
    model: ModelArgument = None,
    dataset: DatasetOption = None,
    force: Annotated[bool, typer.Option("--force", help="Without a passed gate. Needs --reason.")] = False,
    reason: Annotated[str | None, typer.Option(help="Why. It is kept in the record.")] = None,
    refreshed: Annotated[bool, typer.Option("--refreshed", help="Adopt the last scheduled refresh.")] = False,
    saved: Annotated[bool, typer.Option("--saved", help="Add new cases, with the saved request.")] = False,
    batch: BatchOption = None,
    yes: YesOption = False,
) -> None:
    """Make a model, with its prompts and replies, the baseline of record."""
    from regress_pipeline.comparison import promotion
    from regress_pipeline.eventloop import run_sync

    with opened(dataset, model, "promote", batch=batch, yes=yes) as run:
        done = run_sync(
            promotion.promote_as_asked(run, force=force, reason=reason, refreshed=refreshed, saved=saved)
        )
    for note in run.inputs.screen(done.notes):
        say(f"Note: {note}", "dim")
    for line in done.closing(run.inputs.project):
        say(line)
