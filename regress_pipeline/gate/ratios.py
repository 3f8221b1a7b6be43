"""`min_ratio`: the share of cases that pass every check, and every part of the checks.

Over all checks alone, a new check could turn red into green: one that both models fail hides the cases that
were lost, and one that only the baseline fails makes up for them.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction

from msgspec import Struct

from regress_pipeline.gate.decision import Claim
from regress_pipeline.gate.evidence import Row, every_check
from regress_pipeline.grouping import grouped
from regress_pipeline.model.reply import Side

_MOST_TRIED = 12
"""Of a route's checks that the baseline fails at times, so many are tried in every combination."""


class RatioRule(Struct):
    claim: Claim
    """It leaves out the floors, which would otherwise lose their own tolerances here."""
    row: Row
    """Every check."""
    min_ratio: Fraction
    tag: str | None = None
    part: Claim | None = None
    """The same without the rows that are `left_out`, where it falls short only, or further, without them."""
    left_out: Sequence[Row] = ()

    @property
    def claims(self) -> list[Claim]:
        return [self.claim, *filter(None, [self.part])]


class _Choice(Struct, frozen=True):
    """Rows of one route, and the cases whose first sample fails any of them, as a bit for each."""

    rows: tuple[Row, ...] = ()
    baseline: int = 0
    candidate: int = 0

    def __or__(self, other: "_Choice") -> "_Choice":
        return _Choice(
            self.rows + other.rows, self.baseline | other.baseline, self.candidate | other.candidate
        )


def ratio_rule(
    rows: Sequence[Row],
    min_ratio: Fraction,
    not_resampled: Collection[str],
    *,
    refereed: Collection[str],
    tag: str | None = None,
) -> RatioRule:
    """On the routes that are `refereed`, the comparison checks count together or not at all."""
    whole = every_check(rows)
    counted = [row for row in rows if not row.usual_rate]
    pooled = whole if len(counted) == len(rows) else every_check(counted)

    def claim(row: Row, chosen_among: int = 1) -> Claim:
        # By the first samples, so that the allowance does not move as further ones come in.
        passing = (len(pooled.cases) - len(row.cases)) + sum(
            pair.share("baseline") if case in not_resampled else pair.baseline.get(0) is True
            for case, pair in row.cases.items()
        )
        allowed = (1 - min_ratio) * passing / max(1, len(row.cases))
        return Claim(row, allowed, pooled=True, chosen_among=chosen_among, churns=bool(refereed))

    rule = RatioRule(claim(pooled), whole, min_ratio, tag)
    by_route = grouped((row.route, row) for row in counted if not (row.advisory or row.is_preference))
    kept, tried, shortfall = list[Row](), 1, (min_ratio - 1) * len(pooled.cases)
    for route, own in by_route.items():
        choices = _choices(own, netted=route in refereed)
        worst = max(choices, key=lambda choice: (_shortfall(choice, min_ratio), len(choice.rows)))
        kept, tried = [*kept, *worst.rows], tried * len(choices)
        shortfall += _shortfall(worst, min_ratio)
    left_out = [row for own in by_route.values() for row in own if not any(row is other for other in kept)]
    if left_out and shortfall > 0:
        rule.part, rule.left_out = claim(every_check(kept), tried), left_out
    return rule


def _shortfall(choice: _Choice, min_ratio: Fraction) -> Fraction:
    return choice.candidate.bit_count() - min_ratio * choice.baseline.bit_count()


def _choices(rows: Sequence[Row], *, netted: bool) -> list[_Choice]:
    """A check that the baseline always passes can hide nothing, so it is in every choice."""
    bits: dict[str, int] = {}

    def failing(row: Row, side: Side) -> int:
        cases = row.where(lambda pair: pair.of(side).get(0) is False)
        return sum(1 << bits.setdefault(case, len(bits)) for case in cases)

    units: dict[str | None, _Choice] = defaultdict(_Choice)
    for row in rows:
        own = _Choice((row,), failing(row, "baseline"), failing(row, "candidate"))
        units[None if netted and row.compares else row.check] |= own
    choices = [_Choice()]
    for place, unit in enumerate(sorted(units.values(), key=lambda unit: -unit.baseline.bit_count())):
        is_optional = unit.baseline and place < _MOST_TRIED
        choices = [choice | unit for choice in choices] + (choices if is_optional else [])
    return choices
