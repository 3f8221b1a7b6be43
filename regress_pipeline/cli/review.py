"""`regress review`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from regress_pipeline.cli.options import DatasetOption, ModelOption
from regress_pipeline.cli.output import console, say
from regress_pipeline.cli.running import current_project
from regress_pipeline.errors import RegressError, plural


def review(
    cases: Annotated[list[str] | None, typer.Argument(help="The ids of the cases to rule on.")] = None,
    ruling: Annotated[str | None, typer.Option("--as", help="same, better, worse or neither.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why. It is recorded.")] = None,
    sheet: Annotated[
        Path | None, typer.Option("--apply", help="A CSV or JSON Lines file of rulings.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(help="Write the changes to this CSV file, to fill in.")
    ] = None,
    as_list: Annotated[bool, typer.Option("--list", help="Print the changes, and open no page.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of the page. Default: a free one.")] = 0,
    model: ModelOption = None,
    dataset: DatasetOption = None,
) -> None:
    """Rule on answers that differ from production's: in your browser, or by naming cases. Calls no model."""
    from regress_pipeline.cli.views.review import show_changes, show_review
    from regress_pipeline.comparison.latest import nearest_run
    from regress_pipeline.report.decisions import command, real_reason
    from regress_pipeline.report.sheet import write_sheet
    from regress_pipeline.workflows.review import SheetRow, read_sheet, record_rulings

    if sheet and (cases or ruling or reason):
        raise RegressError("--apply takes the cases, rulings and reasons from its file. Remove the others.")
    if bool(cases) != bool(ruling) or (reason and not cases):
        raise RegressError("Give both the cases and their ruling, as in `regress review CASE --as same`.")
    if sum(map(bool, (sheet or cases, export, as_list))) > 1:
        raise RegressError("--export and --list record no rulings. Use each by itself.")
    project = current_project(model)
    run = nearest_run(project, project.partition(dataset, model))
    if sheet or cases:
        given = [SheetRow("", case, ruling or "", real_reason(reason or "")) for case in cases or []]
        done = record_rulings(run, read_sheet(sheet) if sheet else given)
        show_review(console(), run, done)
        raise typer.Exit(0 if done.path else 2)
    if export:
        say(f"Wrote {plural(write_sheet(export, run.diff), 'change')} to {export}.", "bold")
        say("Under `ruling`, write same, better, worse or neither, and save the file as CSV UTF-8.")
        say(f"Next: `{command('review', [], apply=str(export), model=model, dataset=dataset)}`.")
    elif as_list:
        show_changes(console(), run.diff)
    else:
        from regress_pipeline.workflows.review_server import serve

        serve(run, port, _announce)
        step = command("gate", [run.partition.model], dataset=run.partition.dataset)
        say(f"Next: `{step}` writes the reports again. Commit data/rulings/.")


def _announce(address: str) -> None:
    print(f"Review at {address}\nEach ruling is saved as you make it. Press Ctrl+C to stop.", flush=True)
    if sys.stdout.isatty():
        import webbrowser

        webbrowser.open(address)
