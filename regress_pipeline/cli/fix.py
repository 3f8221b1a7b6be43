"""`regress fix`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from regress_pipeline.cli.options import DatasetOption, ModelArgument, YesOption
from regress_pipeline.cli.output import console, say
from regress_pipeline.cli.running import opened

if TYPE_CHECKING:
    from regress_pipeline.workflows.fix.result import RouteFix

_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def fix(
    model: ModelArgument = None,
    dataset: DatasetOption = None,
    write: Annotated[bool, typer.Option("--write", help="Add a proven repair as MODEL-fixed.")] = False,
    writer: Annotated[
        str | None, typer.Option(help="A key under `judges`. Default: the usual judge.")
    ] = None,
    no_writer: Annotated[bool, typer.Option("--no-writer", help="Try only the cheap repairs.")] = False,
    max_replies: Annotated[
        int | None, typer.Option(min=1, help="For a route's search. Default: 600.")
    ] = None,
    examples: Annotated[
        bool | None, typer.Option(help="Whether the prompt may copy users' messages. Default: ask first.")
    ] = None,
    yes: YesOption = False,
) -> None:
    """Repair the prompt where the last run regressed, and prove it. Exits 0 if every repair is proven."""
    from regress_pipeline.report.terminal import show_table
    from regress_pipeline.workflows.fix import run as repair
    from regress_pipeline.workflows.fix import trials

    with opened(dataset, model, "fix", yes=yes) as run:
        chosen = not no_writer and (writer or True)
        found = repair.fix(
            run,
            writer=chosen,
            max_replies=max_replies or trials.MAX_REPLIES,
            write=write,
            examples=_agreed if examples is None and sys.stdin.isatty() else examples,
        )
    for route in found.routes:
        say()
        say(f"{route.route}: {route.status}. {route.reason}", "bold")
        for line in route.diff.splitlines():
            say(f"  {line}", _DIFF_STYLES.get(line[:1], ""))
        if table := route.table():
            show_table(console(), table)
        if route.diff:
            say(route.overhead())
        for note in route.notes:
            say(f"Note: {note}", "dim")
    say()
    for line in found.closing():
        say(line)
    raise typer.Exit(found.exit_code)


def _agreed(route: "RouteFix") -> bool:
    say(route.quoting, "bold", stderr=True)
    for line in "\n".join(route.repair.examples).splitlines():
        say(f"  | {line}", stderr=True)
    return typer.confirm("May these ship in the prompt?", err=True)
