"""The verdict in a terminal. Everything is passed to rich as Text, so none of it is read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from regress_pipeline.errors import plural, some
from regress_pipeline.formats.differences import clip
from regress_pipeline.model.diff import Diff
from regress_pipeline.report import causes, preferences, rulings, tables
from regress_pipeline.report.escaping import visible

_MOST_CASES = 20
_MOST_CAUSES = 5
_WIDE = 125
_VERDICT_STYLES = {"pass": "green", "fail": "red", "error": "magenta", "inconclusive": "yellow"}
_STATUS_STYLES = {"regressed": "bold red", "improved": "green", "noise": "yellow", "error": "magenta"}


def say(console: Console, text: str, style: str = "") -> None:
    console.print(Text(visible(text), style), soft_wrap=True)


def show(console: Console, diff: Diff) -> None:
    """The verdict comes last, where the eye is when a command ends."""
    if diff.rates:
        show_table(console, tables.rate_table(diff, intervals=console.width >= _WIDE))
        say(console, tables.legend(diff), "dim")
        say(console, tables.overall_line(diff) or "")
    for found in preferences.lines(diff):
        say(console, found)
    if diff.metrics:
        show_table(console, tables.metric_table(diff))
    _show_cases(console, diff)
    if line := rulings.excused_line(diff):
        say(console, f"{line}: {some(list(rulings.excused(diff)), _MOST_CASES)}. `regress review` lists all.")
    for note in diff.notes:
        say(console, f"Note: {note}", "dim")
    if diff.rates:
        console.print()
    say(
        console,
        f"{tables.verdict_label(diff)}: {tables.subject(diff)}{tables.caveat(diff)}",
        f"bold {_VERDICT_STYLES[diff.verdict]}",
    )
    for reason in filter(None, [*diff.reasons, rulings.headline(diff)]):
        say(console, reason)


def show_table(console: Console, table: tables.Table) -> None:
    shown = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    for header in table.headers:
        shown.add_column(header, overflow="fold")
    for number, row in enumerate(table.rows):
        cells = [Text(visible(cell)) for cell in row]
        cells[-1].stylize(_STATUS_STYLES.get(table.statuses.get(number, ""), ""))
        shown.add_row(*cells)
    console.print()
    console.print(shown)
    console.print()


def _show_cases(console: Console, diff: Diff) -> None:
    cases = tables.cases_with(diff, "regressed")
    if not (diff.cases or diff.flaky_cases):
        return
    fixed = len(tables.cases_with(diff, "fixed"))
    say(console, f"{plural(len(cases), 'case')} regressed, {fixed:,} fixed", "bold")
    found = causes.groups(diff)
    chosen = {case.id for case in causes.examples_first(diff, found)[:_MOST_CASES]}
    for case in (case for case in cases if case.id in chosen):
        say(console, f"  {case.id}" + " (critical)" * (case.id in diff.critical_cases), "cyan")
        if case.id in diff.rulings:
            say(console, f"    {clip(' '.join(rulings.mark(diff.rulings[case.id]).split()), 200)}", "dim")
        for change in case.checks:
            if change.change == "regressed":
                say(console, f"    {' '.join(tables.change_line(change).splitlines())}")
    if len(cases) > _MOST_CASES:
        say(console, f"  and {len(cases) - _MOST_CASES:,} more in the report")
    if flaky := tables.flaky_line(diff):
        say(console, flaky, "yellow")
    console.print()
    if len(cases) > 1:
        _show_causes(console, found)


def _show_causes(console: Console, found: list[causes.Group]) -> None:
    say(console, "Top causes", "bold")
    width = max(len(plural(len(group.case_ids), "case")) for group in found)
    for group in found[:_MOST_CAUSES]:
        count = plural(len(group.case_ids), "case")
        for cause in group.causes:
            say(console, f"  {count:>{width}}  {cause.label}  ({cause.route}/{causes.check_of(cause)})")
            count = ""
    if rest := found[_MOST_CAUSES:]:
        say(console, f"  and {causes.left_out(rest)}, in the report")
    console.print()
