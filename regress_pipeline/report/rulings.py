"""How every form of the report words rulings. All of it is plain text."""

from collections import Counter
from collections.abc import Sequence

from regress_pipeline.errors import plural
from regress_pipeline.model.diff import Diff, RuledChange
from regress_pipeline.model.rulings import RulingKind
from regress_pipeline.report.decisions import command

_WORDS: dict[RulingKind | None, str] = {
    "worse": "worse",
    "better": "better",
    "same": "same",
    "neither": "wrong on both sides",
    None: "not reviewed",
}


def headline(diff: Diff) -> str | None:
    if not diff.rulings:
        return None
    counts = Counter(change.ruling for change in diff.rulings.values())
    parts = ", ".join(f"{counts[ruling]:,} {words}" for ruling, words in _WORDS.items())
    return f"{plural(len(diff.rulings), 'answer')} changed: {parts}."


def excused(diff: Diff) -> dict[str, RuledChange]:
    """The changes that count as no regression on the referee's word alone."""
    return {case: c for case, c in diff.rulings.items() if c.by_referee and c.ruling != "worse"}


def excused_line(diff: Diff) -> str | None:
    count = len(excused(diff))
    return f"{plural(count, 'change')} passed on the referee's word" if count else None


def mark(change: RuledChange) -> str:
    if change.ruling is None:
        return "changed, not reviewed" + (f", as {change.reason}" if change.reason else "")
    who = "the referee" if change.by_referee else change.by
    return f"ruled {_WORDS[change.ruling]} by {who}" + (f": {change.reason}" if change.reason else "")


def review_command(diff: Diff, cases: Sequence[str]) -> str:
    return command("review", cases, model=diff.candidate, dataset=diff.dataset, **{"as": "same"})
