"""`regress history` and `regress prune`."""

from typing import Annotated

import typer

from regress_pipeline.cli.options import JsonOption
from regress_pipeline.cli.output import console


def history(
    case: Annotated[str | None, typer.Argument(help="A case's id, to see how it did in each run.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List past runs, newest first, and what they cost. Calls no model."""
    from regress_pipeline.cli.views.history import show_history
    from regress_pipeline.comparison.history import read_history
    from regress_pipeline.config.project import config_file, project_root

    found = read_history(config_file(project_root()).parent, case)
    if as_json:
        print(found.model_dump_json(indent=1))
    else:
        show_history(console(), found)


def prune(
    keep: Annotated[int, typer.Option(min=0, help="How many runs stay, of each model on each dataset.")] = 50,
    yes: Annotated[bool, typer.Option("--yes", help="Remove them. Without this, nothing changes.")] = False,
) -> None:
    """Show the old runs, and the stored replies that nothing current reads. With --yes, remove them."""
    from regress_pipeline.cli.views.history import show_pruning
    from regress_pipeline.config.project import project_root
    from regress_pipeline.workflows.prune import plan_pruning

    pruning = plan_pruning(project_root(), keep)
    if yes:
        pruning.carry_out()
    show_pruning(console(), pruning, done=yes)
