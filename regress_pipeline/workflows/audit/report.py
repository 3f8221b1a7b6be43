"""An audit for people to read, in a terminal or in Markdown."""

import textwrap

from rich.console import Console

from regress_pipeline.errors import plural, some
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import clip
from regress_pipeline.report import markdown
from regress_pipeline.report.escaping import fenced, prose
from regress_pipeline.report.tables import Table
from regress_pipeline.report.terminal import say, show_table
from regress_pipeline.workflows.audit.result import (
    CheckThatCannotFail,
    ExampleReply,
    KindResult,
    Miss,
    SuiteAudit,
)

_WIDTH = 110

_SOURCES = {
    "record": "from the baseline of record",
    "recorded": "from the recorded file of {baseline}",
    "store": "from the stored replies of {baseline}",
    "case": "from the cases' provider_output",
    "production": "from production (the cases' expect)",
}
_SHOWN = 200


def show(console: Console, audit: SuiteAudit) -> None:
    """Prints the audit in a terminal, with the overall figure last."""
    show_table(console, _table(audit))
    for entry in audit.entries:
        if entry.missed:
            say(console, _heading(entry), "bold")
            for line in [*_example(entry.missed), _advice(entry)]:
                say(console, f"  {line}")
            if entry.suggestion:
                say(console, f"      - {entry.suggestion.check}", "cyan")
            console.print()
    if audit.cannot_fail:
        say(console, "Checks that could not fail in this audit", "bold")
        for check in audit.cannot_fail:
            say(console, f"  {_why_it_cannot_fail(check)}")
        console.print()
    for note in _notes(audit):
        say(console, f"Note: {note}", "dim")
    say(console, sources(audit))
    say(console, headline(audit), "bold")


def markdown_pages(audit: SuiteAudit) -> dict[str, str]:
    """The parts that the Dagster UI shows one by one."""
    missed = []
    for entry in audit.entries:
        if entry.missed:
            # The UI lets a long line of code run out of its dialog.
            lines = (
                textwrap.fill(line, _WIDTH, subsequent_indent=" " * 9) for line in _example(entry.missed)
            )
            missed += [f"### {prose(_heading(entry))}", fenced("\n".join(lines)), prose(_advice(entry))]
            missed += [fenced(f"- {entry.suggestion.check}")] if entry.suggestion else []
    return {
        "table": markdown.table(_table(audit)),
        "missed": "\n\n".join(missed),
        "cannot_fail": "\n".join(f"- {prose(_why_it_cannot_fail(check))}" for check in audit.cannot_fail),
        "notes": "\n".join(f"- {prose(note)}" for note in _notes(audit)),
    }


def share(caught: int, total: int) -> str:
    """Rounded down, so that 100% means that nothing was missed."""
    return f"{1000 * caught // total / 10:.1f}%" if total else "-"


def headline(audit: SuiteAudit) -> str:
    figures = f"{audit.caught:,} of {plural(audit.total, 'mutation')} ({share(audit.caught, audit.total)})"
    return f"The checks caught {figures} on {audit.dataset}."


def sources(audit: SuiteAudit) -> str:
    parts = [
        f"{n:,} {_SOURCES[source].format(baseline=audit.baseline)}" for source, n in audit.replies.items()
    ]
    judges = {"none": "", "left_out": " Judges were left out.", "asked": " Judges were asked about the rest."}
    called = "" if audit.judges == "asked" else " No model was called."
    return f"Replies that were damaged: {'; '.join(parts)}.{called}{judges[audit.judges]}"


def _table(audit: SuiteAudit) -> Table:
    rows = []
    for route in audit.routes:
        for e in (entry for entry in audit.entries if entry.route == route.route):
            by = some(list(e.caught_by), 3) or "-"
            rows.append([e.route, e.kind, by, f"{e.caught:,} of {e.total:,}", share(e.caught, e.total)])
        figures = [f"{route.caught:,} of {route.total:,}", share(route.caught, route.total)]
        rows.append([route.route, "all", "-", *figures])
    return Table(["Route", "Damage", "Caught by", "Caught", "Share"], rows, names=3)


def _heading(entry: KindResult) -> str:
    return f"{entry.route}, {entry.kind}: {entry.total - entry.caught:,} missed"


def _example(miss: Miss) -> list[str]:
    lines = [
        f"{miss.case}: {miss.change}",
        f"intact:  {_line(miss.intact)}",
        f"damaged: {_line(miss.damaged)}",
    ]
    if miss.already_failing:
        lines.append(f"The intact reply already fails {some(miss.already_failing)}.")
    if miss.advisory:
        lines.append(f"Noticed by {some(miss.advisory)}, but only as advice.")
    return lines


def _advice(entry: KindResult) -> str:
    """What leads up to the suggested check, or stands in its place."""
    found, miss = entry.suggestion, entry.missed
    assert miss is not None
    if found is None and miss.already_failing:
        return "No check was found to catch it. See first why the intact reply fails."
    if found is None:
        return "No built-in check was found to catch it. Try a `python` check or a judge."
    if found.under == "case":
        return f"To catch it, add to the checks of case {miss.case}:"
    alarms = f" (it fails {plural(found.fails_intact, 'intact reply', 'intact replies')})"
    lead = f"To catch {found.catches:,}, add under routes.{entry.route}.checks"
    return f"{lead}{alarms}:" if found.fails_intact else f"{lead}:"


def _why_it_cannot_fail(check: CheckThatCannotFail) -> str:
    why = {
        "applies_to_no_case": "applies to no case",
        "never_passed": "passes no intact reply, so it has nowhere to drop from",
        "no_mutation_failed_it": f"passed {plural(check.tried, 'damaged reply', 'damaged replies')} and "
        "failed none; other damage may still fail it",
    }
    detail = [check.type] * (check.type != check.check) + [f"field {check.field}"] * bool(check.field)
    which = f" ({', '.join(detail)})" if detail else ""
    return f"{check.route}/{check.check}{which}: {why[check.why]}."


def _notes(audit: SuiteAudit) -> list[str]:
    free = [f"{route.route}/{name}" for route in audit.routes for name in route.free_text]
    note = f"Taken for free text, where other wording is no damage: {some(free, 10)}."
    return [note, *audit.notes] if free else audit.notes


def _line(reply: ExampleReply) -> str:
    calls = [f"{call['name']}({jsontext.as_text(call['args'])})" for call in reply.tool_calls]
    return clip(" ".join(" ".join([*calls, reply.output]).split()), _SHOWN) or "(empty)"
