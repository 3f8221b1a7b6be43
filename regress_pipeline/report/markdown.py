"""report.md: a pull request's comment of under 80 lines, which is open about what it leaves out."""

from collections.abc import Sequence

from regress_pipeline.errors import plural
from regress_pipeline.formats.differences import clip
from regress_pipeline.model.diff import Diff
from regress_pipeline.report import causes, rulings, summary, tables
from regress_pipeline.report.escaping import code, grid, prose

_MOST_ROWS = 5
_MOST_RATES = 100
_NAME_CHARACTERS = 100
_TEXT_CHARACTERS = 400
"""With these, it stays under the 65,536 characters that GitHub takes for a comment."""


def render(diff: Diff) -> str:
    blocks = [opening(diff)]
    if lines := tables.route_lines(diff):
        blocks.append(table(tables.route_table(lines[:_MOST_ROWS])))
    found = [f"{len(g.case_ids):,} on {g.route}: {g.causes[0].label}" for g in causes.groups(diff)]
    details = [
        *_list(found, "cause"),
        *_list(diff.reasons if diff.verdict in ("pass", "fail") else [], "reason"),
        *_list(rulings.figure_lines(diff), "figure"),
        *_list(diff.notes, "note"),
    ]
    if details:
        blocks += ["<details><summary>Causes, rules and notes</summary>", "\n".join(details), "</details>"]
    if diff.rates:
        blocks.append("`report.html` has every route, check and changed case.")
    return "\n\n".join(blocks) + "\n"


def opening(diff: Diff) -> str:
    """The verdict, the five answers and the habits."""
    blocks = [f"## {tables.verdict_label(diff)}: {_text(tables.subject(diff))}{_text(tables.caveat(diff))}"]
    for answer in summary.answers(diff):
        lines = [f"**{answer.question}** {_text(answer.short)}", *_list(answer.lines, "reason")]
        blocks.append("\n".join([*lines, *(f"  - {k}: {code(text)}" for k, text in answer.example.items())]))
    if habits := summary.habit_lines(diff):
        blocks.append("\n".join(["**How do its habits differ?**", *_list(habits, "route", 3)]))
    return "\n\n".join(blocks)


def rates(diff: Diff) -> str:
    """The pass rates, of which failing ones are left out last, and the latency and cost."""
    cells = tables.rate_table(diff)
    order = sorted(range(len(cells.rows)), key=lambda n: cells.statuses[n] not in ("regressed", "error"))
    rows, rest = _cells(cells), len(order[_MOST_RATES:])
    shown = grid(cells.headers, [rows[n] for n in sorted(order[:_MOST_RATES])])
    title = f"## {tables.verdict_label(diff)}: {_text(tables.subject(diff))}"
    blocks = [title, shown, prose(tables.legend(diff)), *_left_out(rest, "pass rate")]
    return "\n\n".join(blocks + [table(tables.metric_table(diff))] * bool(diff.metrics))


def table(cells: tables.Table) -> str:
    return grid(cells.headers, _cells(cells))


def _cells(cells: tables.Table) -> list[list[str]]:
    rows = [
        [*map(_name, row[: cells.names]), *(text.replace("$", r"\$") for text in row[cells.names :])]
        for row in cells.rows
    ]
    for number, status in cells.statuses.items():
        if status in ("regressed", "error"):
            rows[number][-1] = f"**{rows[number][-1]}**"
    return rows


def _list(lines: Sequence[str], noun: str, most: int = _MOST_ROWS) -> list[str]:
    return [f"- {line}" for line in (*map(_text, lines[:most]), *_left_out(len(lines[most:]), noun))]


def _text(text: str) -> str:
    return prose(clip(text, _TEXT_CHARACTERS))


def _name(text: str) -> str:
    return code(clip(text, _NAME_CHARACTERS))


def _left_out(count: int, noun: str) -> list[str]:
    return [f"Left out for length: {plural(count, noun)}. See `report.html`."] if count else []
