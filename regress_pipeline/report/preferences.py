"""How every form of the report words a judge's preferences. All of it is plain text."""

from regress_pipeline.errors import plural
from regress_pipeline.gate.preference import PreferenceRule
from regress_pipeline.model.diff import Diff, Preference


def lines(diff: Diff) -> list[str]:
    return [_line(preference) for preference in diff.preferences if preference.win_rate is not None]


def _line(found: Preference) -> str:
    judged, (low, high) = found.wins + found.ties + found.losses, found.interval
    parts = [
        f"{found.route}/{found.check}{' (advisory)' * found.advisory}: the candidate won {found.wins:,}, "
        f"tied {found.ties:,} and lost {found.losses:,}, "
        f"a win rate of {found.win_rate:.0%} ({low:.0%} to {high:.0%})."
    ]
    if judged < found.cases and found.standing != "open":
        parts.append(f"That was clear after {judged:,} of {plural(found.cases, 'case')}.")
    if not found.advisory and PreferenceRule().standing(0, found.cases, found.cases, found.cases) != "behind":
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
