"""The verdict in a terminal. Everything is passed to rich as Text, so none of it is read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from regress_pipeline.errors import plural
from regress_pipeline.formats.differences import clip
from regress_pipeline.model.diff import Diff
from regress_pipeline.report import causes, rulings, summary, tables
from regress_pipeline.report.escaping import visible

_MOST_CASES = 20
_MOST_CAUSES = 5
_MOST_OF_A_GROUP = 2
_MOST_LINES = 8
_LONGEST_LINE = 600
_SMALL = 26
"""A run whose rows and cases take so few lines is shown whole."""
_WIDE = 125
_VERDICT_STYLES = {"pass": "green", "fail": "red", "error": "magenta", "inconclusive": "yellow"}
_STATUS_STYLES = {"regressed": "bold red", "improved": "green", "noise": "yellow", "error": "magenta"}


def say(console: Console, text: str, style: str = "") -> None:
    console.print(Text(visible(text), style), soft_wrap=True)


def show(console: Console, diff: Diff, *, verbose: bool = False) -> None:
    """Prints a diff on about one screen, unless `verbose`. The summary comes last, where the eye is."""
    is_small = len(diff.rates + diff.slices) + 2 * len(diff.shown_cases) <= _SMALL
    if verbose or is_small:
        _show_all(console, diff, verbose)
    else:
        _show_brief(console, diff)
    answers = summary.answers(diff)
    rules = [reason for reason in diff.reasons if reason not in answers[0].lines]
    _say_some(console, rules, None if verbose else _MOST_LINES, "dim")
    _say_some(console, rulings.figure_lines(diff), None if verbose else _MOST_LINES, "dim")
    notes = [f"Note: {note}" for note in diff.notes if verbose or note not in diff.remarks]
    _say_some(console, notes, None if verbose else _MOST_LINES, "dim")
    if diff.rates:
        console.print()
    say(
        console,
        f"{tables.verdict_label(diff)}: {tables.subject(diff)}{tables.caveat(diff)}",
        f"bold {_VERDICT_STYLES[diff.verdict]}",
    )
    if not diff.rates:
        return _say_some(console, diff.reasons, None)
    for answer in answers:
        say(console, f"{answer.question} {answer.short}", "bold")
        _say_some(console, [f"  {line}" for line in answer.lines], None if verbose else _MOST_LINES)
        _say_some(console, [f"    {label}: {text}" for label, text in answer.example.items()], None, "dim")
    _say_some(console, [f"Habits on {line}" for line in summary.habit_lines(diff)], _MOST_LINES)


def _say_some(console: Console, lines: list[str], most: int | None, style: str = "") -> None:
    for line in lines[:most]:
        say(console, clip(line, _LONGEST_LINE) if most else line, style)
    if most and lines[most:]:
        say(console, f"and {len(lines) - most:,} more with --verbose", "dim")


def _show_brief(console: Console, diff: Diff) -> None:
    lines = tables.route_lines(diff)
    show_table(console, tables.route_table(lines[:_MOST_LINES]))
    if rest := lines[_MOST_LINES:]:
        say(console, f"and {plural(len(rest), 'more route')}, none of them worse", "dim")
    say(console, _counted(diff), "bold")
    if found := causes.groups(diff):
        _show_causes(console, found)
    say(console, "--verbose shows every check's pass rate, and the cases.", "dim")


def _counted(diff: Diff) -> str:
    (regressed, word), *rest = tables.counts(diff)
    return ", ".join([f"{plural(regressed, 'case')} {word}", *(f"{n:,} {words}" for n, words in rest)])


def _show_all(console: Console, diff: Diff, verbose: bool) -> None:
    if diff.rates:
        show_table(console, tables.rate_table(diff, intervals=console.width >= _WIDE))
        say(console, tables.legend(diff), "dim")
        say(console, tables.overall_line(diff) or "")
    if diff.metrics:
        show_table(console, tables.metric_table(diff))
    _show_cases(console, diff, verbose)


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


def _show_cases(console: Console, diff: Diff, verbose: bool) -> None:
    cases = tables.cases_with(diff, "regressed")
    if not (diff.cases or diff.flaky_cases):
        return
    say(console, _counted(diff), "bold")
    found = causes.groups(diff)
    chosen = {case.id for case in causes.examples_first(diff, found)[:_MOST_CASES]}
    for case in (case for case in cases if case.id in chosen):
        say(console, f"  {case.id}" + " (critical)" * (case.id in diff.critical_cases), "cyan")
        if case.id in diff.rulings:
            say(console, f"    {clip(' '.join(rulings.mark(diff.rulings[case.id]).split()), 200)}", "dim")
        for change in case.checks:
            if change.change == "regressed":
                line = " ".join(tables.change_line(change).splitlines())
                say(console, f"    {line if verbose else clip(line, _LONGEST_LINE)}")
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
        for cause in group.causes[:_MOST_OF_A_GROUP]:
            say(console, f"  {count:>{width}}  {cause.label}  ({cause.route}/{causes.check_of(cause)})")
            count = ""
    if rest := found[_MOST_CAUSES:]:
        say(console, f"  and {causes.left_out(rest)}, in the report")
    console.print()
