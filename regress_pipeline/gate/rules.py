"""The policy of regress.yaml laid over the rows: which threshold holds for which cases."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from math import ceil
from typing import TypeVar

from regress_pipeline.config.policy import CheckGate, Slice
from regress_pipeline.config.schema import Config
from regress_pipeline.errors import RegressError, nearest, suggest
from regress_pipeline.gate.decision import Claim
from regress_pipeline.gate.evidence import Row, every_check
from regress_pipeline.gate.preference import DEFAULT_MAX_DROP, PreferenceRule
from regress_pipeline.gate.ratios import RatioRule, ratio_rule
from regress_pipeline.gate.statistics import most_by_chance
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import ALL_COMPARISONS

Setting = TypeVar("Setting")

_TINY_ROW = 3
"""Where rows are netted, one with so few cases may lose as many as its route may."""
_FALSE_FLOOR = 0.002
"""The chance that a model fails a floor which it trips at just the usual rate."""


def exact(threshold: float) -> Fraction:
    """6 of 300 is not more than 0.02, though it is in floating point."""
    return Fraction(str(threshold))


def first_set(*settings: Setting | None) -> Setting | None:
    return next((setting for setting in settings if setting is not None), None)


@dataclass(eq=False)
class RowRule:
    row: Row
    max_drop: float | None
    min_pass_rate: float | None
    tag: str | None = None
    claim: Claim | None = field(init=False)
    netted_in: Claim | None = None

    def __post_init__(self) -> None:
        gates = not (self.row.advisory or self.row.is_preference) and self.row.cases
        self.claim = Claim(self.row, exact(self.max_drop)) if gates and self.max_drop is not None else None


@dataclass
class Rules:
    rows: list[RowRule] = field(default_factory=list)
    ratios: list[RatioRule] = field(default_factory=list)
    """The whole suite's comes first."""
    critical: list[Claim] = field(default_factory=list)
    """One for each critical case on each row, so that no fixed case can make up for it."""

    @property
    def claims(self) -> list[Claim]:
        of_ratios = (claim for rule in self.ratios for claim in rule.claims)
        return [*(rule.claim for rule in self.rows if rule.claim), *of_ratios, *self.critical]


def rules_for(
    config: Config,
    cases: Sequence[Case],
    rows: Sequence[Row],
    not_resampled: Collection[str],
    *,
    net: Collection[str] | None = None,
    unruled: Collection[str] = (),
) -> Rules:
    """With `net`, a route's comparison rows gate as one, except for a check with a `max_drop` of its own.

    It holds the cases on which production was ruled wrong. On those that are `unruled`, the baseline's
    answer is a change that nobody has ruled on.
    """
    named, own = _named(cases), _check_gates(config, cases)
    ratio_over = partial(ratio_rule, not_resampled=not_resampled, netted=net is not None)
    rules = Rules(ratios=[ratio_over(rows, exact(config.gate.min_ratio))])
    sizes = Counter(case.route for case in cases)
    netted: dict[str, list[RowRule]] = defaultdict(list)

    def add_slices(row: Row, *, drop: bool = True, floor: bool = True) -> None:
        for tag, policy in slices_of(config, row.route).items():
            limits = policy.max_drop if drop else None, policy.min_pass_rate if floor else None
            if (part := row.only(named[tag])).cases and ((drop and floor) or limits != (None, None)):
                rules.rows.append(RowRule(part, *limits, tag))

    for row in rows:
        of_checks = own[row.route, row.part_of or row.check]
        gates = [*of_checks, config.route(row.route).gate, config.gate]
        max_drop, floor = (
            first_set(*(getattr(g, key) for g in gates)) for key in ("max_drop", "min_pass_rate")
        )
        if row.is_preference:
            rules.rows.append(
                RowRule(row, _own_max_drop(of_checks), first_set(*(g.min_pass_rate for g in of_checks)))
            )
            continue
        is_pooled = net is not None and all(gate.max_drop is None for gate in of_checks)
        is_netted = is_pooled and row.compares
        if is_pooled and max_drop and 0 < len(row.cases) <= _TINY_ROW:
            max_drop = min(1, float(exact(max_drop) * sizes[row.route] / len(row.cases)))
        if row.usual_rate and row.cases and all(gate.max_drop is None for gate in of_checks):
            max_drop = max(max_drop or 0, _floor_tolerance(row))
        rules.rows.append(RowRule(row, None if is_netted else max_drop, floor))
        if is_netted:
            netted[row.route].append(rules.rows[-1])
        critical = (
            set() if row.advisory else {c for gate in gates for name in gate.critical for c in named[name]}
        )
        rules.critical += [
            Claim(row.only([case]), Fraction(), critical=True) for case in sorted(critical & row.cases.keys())
        ]
        add_slices(row, drop=not is_netted)
    for name, members in netted.items():
        pooled = _netted([member.row for member in members], name, unruled)
        whole = RowRule(pooled, first_set(config.route(name).gate.max_drop, config.gate.max_drop), None)
        whole.claim = whole.claim and replace(whole.claim, ruled_gains=net or ())
        rules.rows.insert(rules.rows.index(members[0]), whole)
        add_slices(pooled, floor=False)
        for member in members:
            member.netted_in = whole.claim
    for route, gate in [(None, config.gate), *((name, r.gate) for name, r in config.routes.items())]:
        for tag, policy in gate.slices.items():
            if policy.min_ratio is not None:
                tagged = [row.only(named[tag]) for row in rows if route in (None, row.route)]
                rules.ratios.append(ratio := ratio_over(tagged, exact(policy.min_ratio), tag=tag))
                ratio.row.route = route or ratio.row.route
    return rules


def preference_rules(
    config: Config, cases: Sequence[Case], gating: Collection[tuple[str, str]]
) -> dict[tuple[str, str], PreferenceRule]:
    """By route and row."""
    own = _check_gates(config, cases) if gating else {}
    return {
        (route, check): PreferenceRule(
            _own_max_drop(own.get((route, check), [])),
            bool(first_set(config.route(route).gate.prove, config.gate.prove)),
            len(gating),
        )
        for route, check in gating
    }


def _own_max_drop(gates: Sequence[CheckGate]) -> float:
    """A preference takes none from its route or the suite, which is meant for checks that mostly pass."""
    return next((gate.max_drop for gate in gates if gate.max_drop is not None), DEFAULT_MAX_DROP)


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


def _floor_tolerance(row: Row) -> float:
    """The fewer the cases, the larger the share of them that a good model may trip by chance."""
    n = len(row.cases)
    return ceil(Fraction(10_000 * most_by_chance(row.usual_rate, n, _FALSE_FLOOR), n)) / 10_000


def critical_cases(config: Config, cases: Sequence[Case]) -> set[str]:
    """Those that are critical on any row."""
    names: dict[str, set[str]] = defaultdict(set)
    for (route, _), gates in _check_gates(config, cases).items():
        names[route].update(name for gate in gates for name in gate.critical)
    for route in {case.route for case in cases}:
        names[route].update(config.gate.critical, config.route(route).gate.critical)
    return {case.id for case in cases if not names[case.route].isdisjoint((case.id, *case.tags))}


def slices_of(config: Config, route: str) -> dict[str, Slice]:
    return config.gate.slices | config.route(route).gate.slices


def require_known_names(config: Config, cases: Sequence[Case]) -> None:
    """A misspelt critical case or slice would guard nothing, and pass."""
    scopes = [("gate", config.gate, cases)]
    on_route = {name: [case for case in cases if case.route == name] for name in config.routes}
    for place, gate, within in [
        *scopes,
        *((f"routes.{n}.gate", r.gate, on_route[n]) for n, r in config.routes.items()),
    ]:
        if gate.critical:
            _require(f"{place}.critical", gate.critical, _named(within), "id or tag")
        _require(f"{place}.slices", gate.slices, {tag for case in within for tag in case.tags}, "tag")
    for (route, check), gates in _check_gates(config, cases).items():
        names = [name for gate in gates for name in gate.critical]
        _require(
            f"`critical` of check {check} on {route}", names, _named(cases) if names else (), "id or tag"
        )


def _require(place: str, names: Iterable[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            hint = suggest(name, known) if len(known) < 20 or nearest(name, known) else "Mend or remove it."
            raise RegressError(f"regress.yaml: {place}: no case has the {what} {name!r}. {hint}")


def _named(cases: Sequence[Case]) -> dict[str, list[str]]:
    """The cases that each id and each tag stands for."""
    named = defaultdict(list)
    for case in cases:
        for name in {case.id, *case.tags}:
            named[name].append(case.id)
    return named


def _check_gates(config: Config, cases: Sequence[Case]) -> dict[tuple[str, str], list[CheckGate]]:
    """Where checks share a row, the first one that sets a threshold sets it for the row."""
    gates = defaultdict(list)
    holders = [(name, route.checks) for name, route in config.routes.items()]
    for route, entries in holders + [(case.route, case.checks) for case in cases]:
        for entry in entries:
            if entry.get("gate"):
                gates[route, entry.get("name") or entry["type"]].append(
                    CheckGate.model_validate(entry["gate"])
                )
    return gates
