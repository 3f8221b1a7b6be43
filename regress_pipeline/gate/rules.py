"""The policy of regress.yaml laid over the rows: which threshold holds for which cases."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import cached_property, partial

from msgspec import Struct

from regress_pipeline.config.schema import Config
from regress_pipeline.gate.decision import Claim
from regress_pipeline.gate.evidence import Row, every_check
from regress_pipeline.gate.groups import behaviour_claims, small_route_claims
from regress_pipeline.gate.policy import (
    RowPolicy,
    allowed_drop,
    cases_named,
    check_gates,
    exact,
    route_setting,
    slices_of,
)
from regress_pipeline.gate.ratios import RatioRule, ratio_rule
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import ALL_COMPARISONS, WORDS


class RowRule(Struct, eq=False, dict=True):
    row: Row
    max_drop: float | None
    min_pass_rate: float | None
    tag: str | None = None
    settled: Collection[str] = ()
    netted_in: Claim | None = None

    @cached_property
    def claim(self) -> Claim | None:
        if self.row.advisory or self.row.is_preference or not self.row.cases or self.max_drop is None:
            return None
        churns = self.row.check in (ALL_COMPARISONS, WORDS) and self.max_drop > 0
        return Claim(self.row, exact(self.max_drop), churns=churns, settled=self.settled)


class Rules(Struct):
    rows: list[RowRule] = []
    ratios: list[RatioRule] = []
    """The whole suite's comes first."""
    critical: list[Claim] = []
    """One for each critical case on each row, so that no fixed case can make up for it."""
    groups: list[Claim] = []
    """One for each behaviour of a refereed route, and for the small ones together."""

    @property
    def claims(self) -> list[Claim]:
        of_ratios = (claim for rule in self.ratios for claim in rule.claims)
        return [*(rule.claim for rule in self.rows if rule.claim), *of_ratios, *self.critical, *self.groups]


def rules_for(
    config: Config,
    cases: Sequence[Case],
    rows: Sequence[Row],
    not_resampled: Collection[str],
    *,
    unruled: Collection[str] = (),
    settled: Collection[str] = (),
) -> Rules:
    """The rule of each row, slice, ratio and critical case.

    With a referee, a route's comparison rows gate as one, except for a check with a `max_drop` of its own.
    On the cases that are `unruled`, the baseline's answer is a change that nobody has ruled on. On those that
    are `settled`, a person has ruled the candidate's words worse.
    """
    refereed = {route for route in {row.route for row in rows} if config.referee_of(route)}
    named, own = cases_named(cases), check_gates(config, cases)
    ratio_over = partial(ratio_rule, not_resampled=not_resampled, refereed=refereed)
    rules = Rules(ratios=[ratio_over(rows, exact(config.gate.min_ratio))])
    sizes = Counter(case.route for case in cases)
    netted: dict[str, list[RowRule]] = defaultdict(list)

    def settled_on(row: Row) -> Collection[str]:
        return settled if row.check == WORDS else ()

    def add_slices(row: Row, *, drop: bool = True, floor: bool = True) -> None:
        for tag, policy in slices_of(config, row.route).items():
            limits = policy.max_drop if drop else None, policy.min_pass_rate if floor else None
            if (part := row.only(named[tag])).cases and ((drop and floor) or limits != (None, None)):
                rules.rows.append(RowRule(part, *limits, tag, settled_on(row)))

    for row in rows:
        wider = [config.route(row.route).gate, config.gate]
        policy = RowPolicy(
            own[row.route, row.part_of or row.check], wider, sizes[row.route], row.route in refereed
        )
        max_drop = allowed_drop(row, policy)
        if row.is_preference:
            rules.rows.append(RowRule(row, max_drop, policy.own("min_pass_rate")))
            continue
        rules.rows.append(RowRule(row, max_drop, policy.setting("min_pass_rate"), settled=settled_on(row)))
        if max_drop is None:
            netted[row.route].append(rules.rows[-1])
        gates = () if row.advisory else (*policy.of_checks, *wider)
        critical = {case for gate in gates for name in gate.critical for case in named[name]}
        rules.critical += [
            Claim(row.only([case]), Fraction(), critical=True, settled=settled_on(row))
            for case in sorted(critical & row.cases.keys())
        ]
        add_slices(row, drop=max_drop is not None)
    for name, members in netted.items():
        pooled = _netted([member.row for member in members], name, unruled)
        whole = RowRule(pooled, route_setting(config, name, "max_drop"), None)
        rules.rows.insert(rules.rows.index(members[0]), whole)
        add_slices(pooled, floor=False)
        for member in members:
            member.netted_in = whole.claim
    for route, gate in [(None, config.gate), *((name, r.gate) for name, r in config.routes.items())]:
        for tag, limits in gate.slices.items():
            if limits.min_ratio is not None:
                tagged = [row.only(named[tag]) for row in rows if route in (None, row.route)]
                rules.ratios.append(ratio := ratio_over(tagged, exact(limits.min_ratio), tag=tag))
                ratio.row.route = route or ratio.row.route
    ruled = [rule.claim for rule in rules.rows if rule.claim and rule.claim.churns and rule.tag is None]
    rules.groups = [*behaviour_claims(ruled, cases), *small_route_claims(ruled)]
    return rules


def _netted(rows: Sequence[Row], route: str, unruled: Collection[str]) -> Row:
    """An unruled answer may be right, so a check that both sides fail on it hides no loss on another."""
    pooled = every_check(rows, route, ALL_COMPARISONS)
    for case in pooled.cases.keys() & unruled:
        firsts = [
            (row, pair.baseline.get(0), pair.candidate.get(0))
            for row in rows
            if (pair := row.cases.get(case))
        ]
        lost = [row.only([case]) for row, before, after in firsts if before and after is False]
        if lost and not any(after and before is False for _, before, after in firsts):
            pooled.cases |= every_check(lost).cases
    return pooled
