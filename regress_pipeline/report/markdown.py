"""report.md: short enough for a pull-request comment, and open about what it leaves out."""

from regress_pipeline.errors import plural
from regress_pipeline.gate.diff import ChangedCase, Diff
from regress_pipeline.report import tables
from regress_pipeline.report.escaping import code, fenced, grid, prose
from regress_pipeline.storage.differences import clip

MAX_CHARACTERS = 60_000
"""GitHub refuses a comment of more than 65,536."""
_REPLY_CHARACTERS = 800


def summary(diff: Diff) -> str:
    """The verdict and its tables, without the cases."""
    blocks = [f"## {tables.verdict_label(diff)}: {prose(tables.subject(diff))}", *map(prose, diff.reasons)]
    if diff.rates:
        blocks += [
            table(tables.rate_table(diff)),
            prose(tables.legend(diff)),
            tables.overall_line(diff) or "",
        ]
    if diff.metrics:
        blocks.append(table(tables.metric_table(diff)))
    if flaky := tables.flaky_line(diff):
        blocks.append(prose(flaky))
    if diff.notes:
        blocks += ["### Notes", "\n".join(f"- {prose(note)}" for note in diff.notes)]
    return "\n\n".join(blocks)


def render(diff: Diff) -> str:
    text = summary(diff)
    regressed = tables.cases_with(diff, "regressed")
    also_regressed = {case.id for case in regressed}
    fixed = [case for case in tables.cases_with(diff, "fixed") if case.id not in also_regressed]
    for change, cases in (("regressed", regressed), ("fixed", fixed)):
        if cases:
            text += f"\n\n### {plural(len(cases), f'{change} case')}"
        for shown, case in enumerate(cases):
            block = _case(case)
            if len(text) + len(block) > MAX_CHARACTERS:
                text += f"\n\nLeft out for length: {len(cases) - shown:,} of these. `diff.json` has them all."
                break
            text += f"\n\n{block}"
    return text + "\n"


def table(cells: tables.Table) -> str:
    def cell(column: int, text: str) -> str:
        if column < cells.names:
            return code(text)
        return f"**{text}**" if text.startswith(("regressed", "error")) else text.replace("$", r"\$")

    return grid(cells.headers, [[cell(*pair) for pair in enumerate(row)] for row in cells.rows])


def _case(case: ChangedCase) -> str:
    texts = {
        "Input": case.input,
        "Baseline": tables.reply_text(case.baseline),
        "Candidate": tables.reply_text(case.candidate),
    }
    return "\n\n".join(
        [
            f"#### {code(case.id)} on {code(case.route)}",
            "\n".join(f"- {code(tables.change_line(change))}" for change in case.checks),
            *(f"{label}:\n{fenced(clip(text, _REPLY_CHARACTERS))}" for label, text in texts.items()),
        ]
    )
