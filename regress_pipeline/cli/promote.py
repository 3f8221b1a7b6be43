"""`regress promote`."""

from typing import Annotated

import typer

from regress_pipeline.cli.options import BatchOption, DatasetOption, ModelArgument, YesOption
from regress_pipeline.cli.output import say
from regress_pipeline.cli.running import opened
from regress_pipeline.errors import RegressError, plural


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

    if force and not (reason and reason.strip()):
        raise RegressError('--force needs --reason "why", which is kept in the record.')
    if refreshed + saved + (model is not None) > 1:
        raise RegressError(
            "Give only one of a model's name, --refreshed and --saved: each says what to promote."
        )
    with opened(dataset, model, "promote", batch=batch, yes=yes) as run:
        run.inputs.default_to_baseline()
        run.lock()
        run.inputs.build_golden()
        if refreshed:
            done = run_sync(promotion.adopt_refresh(run, reason))
        elif saved:
            done = run_sync(promotion.extend_record(run, reason))
        else:
            done = run_sync(promotion.promote(run, force=force, reason=reason))
    header = done.header
    for note in run.inputs.screen(done.notes):
        say(f"Note: {note}", "dim")
    if done.frozen:
        say(f"Froze {', '.join(done.frozen)}.")
    if not done.changed:
        say(f"{header.model} is the baseline of record for {header.dataset} already.", "bold")
        say("To take the replies of the last scheduled refresh instead, add --refreshed.")
        return
    say(f"{header.model} is now the baseline of record for {header.dataset}: {header.grounds}.", "bold")
    path = run.inputs.project.shown(done.path)
    say(f"Commit {path} ({plural(header.cases, 'case')}) and data/datasets/.")
    if header.model != run.inputs.project.config.baseline:
        say(f"Set `baseline: {header.model}` in regress.yaml, for versions that have no record.")
