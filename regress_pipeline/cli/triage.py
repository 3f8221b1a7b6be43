"""The commands that act on what a run found: rule on it, repair it, accept it, or promote its model."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regress_pipeline.cli.options import BatchOption, DatasetOption, ModelArgument, ModelOption, YesOption
from regress_pipeline.cli.output import say, table
from regress_pipeline.cli.running import current_project, opened
from regress_pipeline.errors import RegressError, plural, some
from regress_pipeline.workflows.fix import MAX_REPLIES

if TYPE_CHECKING:
    from regress_pipeline.config.project import Project
    from regress_pipeline.model.diff import Diff
    from regress_pipeline.workflows.fix.result import RouteFix
    from regress_pipeline.workflows.review import Review

_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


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
    again = command("gate", [run.partition.model], dataset=run.partition.dataset)
    if sheet or cases:
        given = [SheetRow("", case, ruling or "", real_reason(reason or "")) for case in cases or []]
        _show_recorded(run.project, record_rulings(run, read_sheet(sheet) if sheet else given))
        say(f"Next: `{again}` decides again. Commit data/rulings/.")
    elif export:
        say(f"Wrote {plural(write_sheet(export, run.diff), 'change')} to {export}.", "bold")
        say("Under `ruling`, write same, better, worse or neither, and save the file as CSV UTF-8.")
        say(f"Next: `{command('review', [], apply=str(export), model=model, dataset=dataset)}`.")
    elif as_list:
        _show_changes(run.diff)
    else:
        from regress_pipeline.workflows.review_server import serve

        serve(run, port, _announce)
        say(f"Next: `{again}` writes the reports again. Commit data/rulings/.")


def _show_recorded(project: "Project", review: "Review") -> None:
    if unchanged := review.unchanged:
        say(
            f"Left out {plural(len(unchanged), 'case')} on which the candidate failed no comparison check "
            f"({some(unchanged)}). A ruling cannot excuse any other check.",
            "yellow",
        )
    if overruled := review.overruled:
        say(f"That replaces another ruling on {some(overruled)}.", "yellow")
    if review.blank:
        say(f"Left out {plural(review.blank, 'row')} with no ruling.")
    if review.path is None:
        say("Nothing was recorded.", "bold")
        raise typer.Exit(2)
    counts = ", ".join(f"{count:,} {ruling}" for ruling, count in Counter(review.rulings.values()).items())
    path = project.shown(review.path)
    say(f"Recorded rulings on {plural(len(review.rulings), 'case')} ({counts}) in {path}.", "bold")


def _show_changes(diff: "Diff") -> None:
    """Those with no ruling come last, nearest to the prompt."""
    from regress_pipeline.formats.differences import clip
    from regress_pipeline.report import rulings

    for case, change in sorted(diff.reviewable.items(), key=lambda item: item[1].ruling is None):
        drawn = " [in the random sample]" * bool(diff.referee and case in diff.referee.sample)
        say(f"{case}: {rulings.mark(change)}{drawn}", "cyan")
        say(f"  {clip(' '.join(change.difference.split()), 300)}")
    say(rulings.headline(diff) or "No answer differs from production's.", "bold")
    if diff.pairs:
        say(f"{plural(len(diff.pairs), 'pair')} of replies in other words can be ruled on.", "bold")
    if diff.reviewable:
        say(f"To rule on one: {rulings.review_command(diff, ['CASE'])}")


def _announce(address: str) -> None:
    print(f"Review at {address}\nEach ruling is saved as you make it. Press Ctrl+C to stop.", flush=True)
    if sys.stdout.isatty():
        import webbrowser

        webbrowser.open(address)


def fix(
    model: ModelArgument = None,
    dataset: DatasetOption = None,
    write: Annotated[bool, typer.Option("--write", help="Add a proven repair as MODEL-fixed.")] = False,
    writer: Annotated[
        str | None, typer.Option(help="A key under `judges`. Default: the usual judge.")
    ] = None,
    no_writer: Annotated[bool, typer.Option("--no-writer", help="Try only the cheap repairs.")] = False,
    max_replies: Annotated[int, typer.Option(min=1, help="For a route's search.")] = MAX_REPLIES,
    examples: Annotated[
        bool | None, typer.Option(help="Whether the prompt may copy users' messages. Default: ask first.")
    ] = None,
    yes: YesOption = False,
) -> None:
    """Repair the prompt where the last run regressed, and prove it. Exits 0 if every repair is proven."""
    from regress_pipeline.workflows.fix import run as repair

    with opened(dataset, model, "fix", yes=yes) as run:
        consent = _agreed if examples is None and sys.stdin.isatty() else examples
        found = repair.fix(
            run, writer=writer, no_writer=no_writer, max_replies=max_replies, write=write, examples=consent
        )
    for route in found.routes:
        say()
        say(f"{route.route}: {route.status}. {route.reason}", "bold")
        for line in route.diff.splitlines():
            say(f"  {line}", _DIFF_STYLES.get(line[:1], ""))
        if sealed := route.table():
            table(sealed.headers, sealed.rows)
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


def accept(
    cases: Annotated[list[str], typer.Argument(help="The ids of the cases.")],
    reason: Annotated[str, typer.Option(help="Why the new behaviour is right. It is recorded.")],
    model: ModelOption = None,
    dataset: DatasetOption = None,
) -> None:
    """Take the candidate's behaviour as expected, in a new dataset version. Exits 1 if a case stays red."""
    from regress_pipeline.comparison.project import load_project, open_project
    from regress_pipeline.comparison.vendor_ids import with_model
    from regress_pipeline.config.project import project_root
    from regress_pipeline.datasets.versions.accepted import accepted_file
    from regress_pipeline.report.decisions import command
    from regress_pipeline.storage.locks import locked
    from regress_pipeline.workflows.accept import accept_cases

    root = project_root()
    with locked(load_project(root).work_folder() / "accept.claim"):
        # Read again, in case we waited for another acceptance.
        project = with_model(open_project(root), model)
        partition = project.partition(dataset, model)
        done = accept_cases(project, partition, cases, reason)
    for case_id, changes in done.changes.items():
        say(f"Accepted {case_id}", "green")
        for change in changes:
            say(f"  {change}")
    for case_id, why in done.already_passing.items():
        say(f"Nothing to accept in {case_id}: {why}")
    for case_id, why in done.refused.items():
        say(f"Cannot accept {case_id}: {why}", "red")
    for warning in done.warnings:
        say(f"Warning: {warning}", "yellow")
    say()
    if done.version is None:
        say("No version was added.", "bold")
    else:
        added = f"{plural(len(done.changes), 'case')} from {accepted_file(done.version)}"
        say(f"Added {done.version} to regress.yaml: {done.base} with {added}.", "bold")
        where = None if load_project(root).dataset() == done.version else done.version
        step = command("compare", [partition.model], dataset=where)
        say(f"Next: `{step}`, then commit regress.yaml and data/datasets/.")
    raise typer.Exit(1 if done.refused else 0)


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
