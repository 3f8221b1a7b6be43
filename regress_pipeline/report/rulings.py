"""How every form of the report words rulings and a judge's preferences. All of it is plain text."""

from collections import Counter
from collections.abc import Sequence

from regress_pipeline.errors import plural, some
from regress_pipeline.gate.preference import PreferenceRule
from regress_pipeline.gate.statistics import wilson
from regress_pipeline.model.diff import PREFERENCE, WORDS, Diff, Preference, RefereeUse, RuledChange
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
    worded = [case for case, checks in diff.regressed_cases.items() if WORDS in checks]
    also = f" The words of {some(worded, 3)} were ruled worse." * bool(worded)
    return f"{plural(len(diff.rulings), 'answer')} changed: {parts}.{also}"


def excused(diff: Diff) -> dict[str, RuledChange]:
    """The changes that count as no regression on the referee's word alone."""
    return {case: c for case, c in diff.rulings.items() if c.by_referee and c.ruling != "worse"}


def excused_line(diff: Diff) -> str | None:
    count = len(excused(diff))
    return f"{plural(count, 'change')} passed on the referee's word" if count else None


def trust_line(use: RefereeUse) -> str:
    checked = [each.is_overruled for each in use.sample.values() if each.person]
    if not checked:
        return f"Nobody has checked it yet. The review offers {len(use.sample)} that it excused, at random."
    share = sum(checked) / len(checked)
    low, high = wilson(share, len(checked))
    return (
        f"People checked {len(checked)} of a random {len(use.sample)} that it excused, and overruled "
        f"{sum(checked)}: {share:.0%} (95% interval {low:.0%} to {high:.0%})."
    )


def mark(change: RuledChange) -> str:
    if change.ruling is None:
        return "changed, not reviewed" + (f", as {change.reason}" if change.reason else "")
    who = "the referee" if change.by_referee else change.by
    return f"ruled {_WORDS[change.ruling]} by {who}" + (f": {change.reason}" if change.reason else "")


def review_command(diff: Diff, cases: Sequence[str]) -> str:
    return command("review", cases, model=diff.candidate, dataset=diff.dataset, **{"as": "same"})


def figure_lines(diff: Diff) -> list[str]:
    """The rulings and preferences behind the summary."""
    use, passed = diff.referee, excused_line(diff)
    lines = [
        headline(diff),
        passed and f"{passed}: {some(list(excused(diff)))}. `regress review` shows them all.",
        use
        and use.controls
        and f"The referee got {use.slips} of {plural(use.controls, 'test question')} wrong.",
        *(_preference_line(found) for found in diff.preferences if found.win_rate is not None),
    ]
    return [line for line in lines if isinstance(line, str)]


def _preference_line(found: Preference) -> str:
    judged, (low, high) = found.wins + found.ties + found.losses, found.interval
    parts = [
        f"{found.route}/{found.check}{' (advisory)' * found.advisory}: the candidate won {found.wins:,}, "
        f"tied {found.ties:,} and lost {found.losses:,}, "
        f"a win rate of {found.win_rate:.0%} ({low:.0%} to {high:.0%})."
    ]
    if judged < found.cases and found.standing != "open":
        parts.append(f"That was clear after {judged:,} of {plural(found.cases, 'case')}.")
    is_alone = not found.advisory and found.check != PREFERENCE  # The referee's faults gate beside it.
    if is_alone and PreferenceRule().standing(0, found.cases, found.cases, found.cases) != "behind":
        parts.append("These are too few cases for any result to fail.")
    if found.asked:
        parts.append(f"The order changed the judge's mind on {found.order_mattered:,} of {found.asked:,}.")
    if decisive := found.longer_won + found.shorter_won:
        parts.append(f"The longer reply won {found.longer_won:,} of {decisive:,}.")
    if found.length_could_explain:
        parts.append("Length alone could explain this result, so read a few pairs before you trust it.")
    if found.ruled:
        parts.append(f"People agreed with the judge on {found.agreed:,} of {plural(found.ruled, 'pair')}.")
    return " ".join(parts)
