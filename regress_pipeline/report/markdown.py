"""report.md: short enough for a pull-request comment, and open about what it leaves out."""

from collections.abc import Iterable

from regress_pipeline.errors import plural
from regress_pipeline.formats.differences import clip
from regress_pipeline.model.diff import ChangedCase, Diff
from regress_pipeline.report import causes, decisions, rulings, tables
from regress_pipeline.report.escaping import code, fenced, grid, prose

MAX_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters. The rest is room for a workflow's own lines."""
_PROSE_BYTES = 6_000
_RATE_BYTES = 20_000
_TABLE_BYTES = 7_000
_EXCUSED_BYTES = 6_000
_CLOSING_BYTES = 600
_MOST_CAUSES = 10
_MOST_CHECKS = 10
_NAME_CHARACTERS = 100
_TEXT_CHARACTERS = 800


def summary(diff: Diff) -> str:
    """The verdict and its tables, without the causes and the cases."""
    return "\n\n".join([*_verdict(diff), *_figures(diff)])


def render(diff: Diff) -> str:
    """The whole report. Each part before the cases has a size of its own, and the cases take what is left."""
    found = causes.groups(diff)
    text = "\n\n".join([*_verdict(diff), *_causes(diff, found), *_figures(diff)])
    regressed = causes.examples_first(diff, found)
    also_regressed = {case.id for case in regressed}
    fixed = [case for case in tables.cases_with(diff, "fixed") if case.id not in also_regressed]
    for change, cases in (("regressed", regressed), ("fixed", fixed)):
        if cases:
            blocks = _fitting((_case(diff, case) for case in cases), MAX_BYTES - _size(text) - _CLOSING_BYTES)
            title = f"<details><summary>{plural(len(cases), f'{change} case')}</summary>"
            shown = [title, *blocks, "</details>"] if blocks else []
            text = "\n\n".join([text, *shown, *_left_out(len(cases) - len(blocks), f"{change} case")])
    if regressed or fixed:
        text += "\n\nLong texts end in …, and histories are left out. `report.html` has every case in full."
    return text + "\n"


def table(cells: tables.Table) -> str:
    return grid(cells.headers, _cells(cells))


def _verdict(diff: Diff) -> list[str]:
    title = f"## {tables.verdict_label(diff)}: {prose(clip(tables.subject(diff), 300))}"
    title += prose(clip(tables.caveat(diff), 300))
    reasons = _fitting((prose(clip(reason, _TEXT_CHARACTERS)) for reason in diff.reasons), _PROSE_BYTES)
    left_out = _left_out(len(diff.reasons) - len(reasons), "reason")
    return [title, *reasons, *left_out, *filter(None, [rulings.headline(diff)])]


def _causes(diff: Diff, found: list[causes.Group]) -> list[str]:
    if not found:
        return []
    rows = [
        [
            f"{len(group.case_ids):,}",
            _name(group.route),
            "; ".join(f"{code(c.label)} in {_name(causes.check_of(c))}" for c in group.causes[:3])
            + f"; and {len(group.causes) - 3} more" * (len(group.causes) > 3),
            _name(group.case_ids[0]),
        ]
        for group in found[:_MOST_CAUSES]
    ]
    rows = rows[: len(_fitting(map(" | ".join, rows), _TABLE_BYTES))]
    blocks = ["### Top causes", grid(["Cases", "Route", "Cause", "Example"], rows)]
    if rest := found[len(rows) :]:
        blocks.append(f"Left out for length: {causes.left_out(rest)}.")
    if not diff.refresh:
        blocks.append(
            "For each: rule on the change, fix the prompt, add a parser, or pin the old model on that route. "
            f"To see a case: {code(clip(decisions.show_command(diff, 'CASE'), 400))}"
        )
    return [*blocks, "### Pass rates"]


def _figures(diff: Diff) -> list[str]:
    blocks = []
    if diff.rates:
        ranks = [
            0 if tables.fails_gate(rate) or rate.status == "error" else 2 if rate.status == "unchanged" else 1
            for rate in diff.rates + diff.slices
        ]
        blocks += _cut_table(tables.rate_table(diff), ranks, _RATE_BYTES, "pass rate")
        blocks += filter(None, [prose(tables.legend(diff)), tables.overall_line(diff)])
        blocks += _fitting(map(prose, rulings.preference_lines(diff)), _PROSE_BYTES)
    if any(metric.baseline is not None or metric.candidate is not None for metric in diff.metrics):
        metrics = tables.metric_table(diff)
        ranks = [0 if metrics.statuses.get(n) == "exceeded" else 1 for n in range(len(metrics.rows))]
        blocks += _cut_table(metrics, ranks, _TABLE_BYTES, "latency and cost row")
    if line := rulings.excused_line(diff):
        excused = rulings.excused(diff)
        lines = (
            f"- {_name(case)} ({c.ruling}): {code(clip(c.difference, 100))}" for case, c in excused.items()
        )
        shown = _fitting(lines, _EXCUSED_BYTES)
        blocks += [f"<details><summary>{line}</summary>", "\n".join(shown), "</details>"]
        blocks += _left_out(len(excused) - len(shown), "change")
    if flaky := tables.flaky_line(diff):
        blocks.append(prose(clip(flaky, _TEXT_CHARACTERS)))
    if notes := diff.notes:
        shown = _fitting((f"- {prose(clip(note, _TEXT_CHARACTERS))}" for note in notes), _PROSE_BYTES)
        blocks += ["### Notes", "\n".join(shown), *_left_out(len(notes) - len(shown), "note")]
    return blocks


def _cut_table(cells: tables.Table, ranks: list[int], room: int, noun: str) -> list[str]:
    """A table that fits the room. Rows of a lower rank are kept first, and stay in their order."""
    rows = _cells(cells)
    order = sorted(range(len(rows)), key=ranks.__getitem__)
    kept = sorted(order[: len(_fitting((f"| {' | '.join(rows[n])} |" for n in order), room))])
    return [grid(cells.headers, [rows[n] for n in kept]), *_left_out(len(rows) - len(kept), noun)]


def _cells(cells: tables.Table) -> list[list[str]]:
    rows = [
        [*map(_name, row[: cells.names]), *(text.replace("$", r"\$") for text in row[cells.names :])]
        for row in cells.rows
    ]
    for number, status in cells.statuses.items():
        if status in ("regressed", "error"):
            rows[number][-1] = f"**{rows[number][-1]}**"
    return rows


def _case(diff: Diff, case: ChangedCase) -> str:
    texts = {
        "Input": case.input,
        "Baseline": tables.reply_text(case.baseline),
        "Candidate": tables.reply_text(case.candidate),
    }
    checks = [f"- {code(clip(tables.change_line(c), _TEXT_CHARACTERS))}" for c in case.checks[:_MOST_CHECKS]]
    if more := len(case.checks) - len(checks):
        checks.append(f"- and {more} more")
    if case.id in diff.rulings:
        checks.append(f"- {code(clip(rulings.mark(diff.rulings[case.id]), _TEXT_CHARACTERS))}")
    return "\n\n".join(
        [
            f"#### {_name(case.id)} on {_name(case.route)}",
            "\n".join(checks),
            *(f"{label}:\n{fenced(clip(text, _TEXT_CHARACTERS))}" for label, text in texts.items()),
        ]
    )


def _name(text: str) -> str:
    return code(clip(text, _NAME_CHARACTERS))


def _fitting(blocks: Iterable[str], room: int) -> list[str]:
    kept = []
    for block in blocks:
        room -= _size(block) + block.count("|") + len("\n\n")  # In a table, a bar gains a backslash.
        if room < 0:
            break
        kept.append(block)
    return kept


def _size(text: str) -> int:
    return len(text.encode())


def _left_out(count: int, noun: str) -> list[str]:
    return [f"Left out for length: {plural(count, noun)}. See `report.html`."] if count else []
