"""`regress promote`."""

from typing import Annotated

import typer

from regress_pipeline.cli.options import BatchOption, DatasetOption, ModelArgument, YesOption
from regress_pipeline.cli.output import say
from regress_pipeline.cli.running import opened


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
