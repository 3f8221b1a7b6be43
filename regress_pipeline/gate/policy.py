"""The `gate` sections of regress.yaml, as they bear on a row or a case. The narrowest one wins."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from math import ceil
from typing import Any, TypeVar

from msgspec import Struct

from regress_pipeline.config.policy import CheckGate, Slice
from regress_pipeline.config.schema import Config
from regress_pipeline.errors import RegressError, nearest, suggest
from regress_pipeline.gate.evidence import Row
from regress_pipeline.gate.preference import DEFAULT_MAX_DROP, PreferenceRule
from regress_pipeline.gate.statistics import most_by_chance
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case, by_route
from regress_pipeline.model.diff import WORDS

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


def route_setting(config: Config, route: str, key: str) -> Any:
    return first_set(getattr(config.route(route).gate, key), getattr(config.gate, key))


class RowPolicy(Struct, frozen=True):
    of_checks: Sequence[CheckGate]
    """Where checks share a row, the first one that sets a key sets it for the row."""
    wider: Sequence[CheckGate]
    """The route's section, and then the project's."""
    route_size: int
    nets: bool
    """The route has a referee, so its comparison checks gate as one row."""

    def own(self, key: str) -> Any:
        return first_set(*(getattr(gate, key) for gate in self.of_checks))

    def setting(self, key: str) -> Any:
        return first_set(*(getattr(gate, key) for gate in (*self.of_checks, *self.wider)))


def allowed_drop(row: Row, policy: RowPolicy) -> float | None:
    """The share of a row's cases that may regress, or None if it gates as part of its route's netted row."""
    allowed: float = policy.setting("max_drop")
    if policy.own("max_drop") is not None:
        return allowed
    if row.is_preference:  # The wider settings are meant for checks that mostly pass.
        return DEFAULT_MAX_DROP
    if policy.nets and row.compares:
        return None
    if policy.nets and allowed and row.check != WORDS and 0 < len(row.cases) <= _TINY_ROW:
        allowed = min(1, float(exact(allowed) * policy.route_size / len(row.cases)))
    if row.usual_rate and row.cases:
        allowed = max(allowed, _floor_tolerance(row))
    return allowed


def _floor_tolerance(row: Row) -> float:
    """The fewer the cases, the larger the share of them that a good model may trip by chance."""
    n = len(row.cases)
    return ceil(Fraction(10_000 * most_by_chance(row.usual_rate, n, _FALSE_FLOOR), n)) / 10_000


def preference_rules(
    config: Config, cases: Sequence[Case], gating: Collection[tuple[str, str]]
) -> dict[tuple[str, str], PreferenceRule]:
    """By route and row. They are needed before the row has any outcome, to know when to stop judging."""
    own, rules = check_gates(config, cases) if gating else {}, {}
    for route, check in gating:
        policy = RowPolicy(own.get((route, check), []), [], route_size=0, nets=False)
        margin = allowed_drop(Row(route, check, advisory=False, is_preference=True), policy)
        assert margin is not None
        rules[route, check] = PreferenceRule(margin, len(gating))
    return rules


def critical_cases(config: Config, cases: Sequence[Case]) -> set[str]:
    """Those that are critical on any row."""
    names: dict[str, set[str]] = defaultdict(set)
    for (route, _), gates in check_gates(config, cases).items():
        names[route].update(name for gate in gates for name in gate.critical)
    for route in {case.route for case in cases}:
        names[route].update(config.gate.critical, config.route(route).gate.critical)
    return {case.id for case in cases if not names[case.route].isdisjoint((case.id, *case.tags))}


def slices_of(config: Config, route: str) -> dict[str, Slice]:
    return config.gate.slices | config.route(route).gate.slices


def require_known_names(config: Config, cases: Sequence[Case]) -> None:
    """A misspelt critical case or slice would guard nothing, and pass."""
    on_route = by_route(cases)
    own = [(f"routes.{name}.gate", r.gate, on_route.get(name, [])) for name, r in config.routes.items()]
    for place, gate, within in [("gate", config.gate, cases), *own]:
        if gate.critical:
            _require(f"{place}.critical", gate.critical, cases_named(within), "id or tag")
        _require(f"{place}.slices", gate.slices, {tag for case in within for tag in case.tags}, "tag")
    for (route, check), gates in check_gates(config, cases).items():
        names = [name for gate in gates for name in gate.critical]
        _require(
            f"`critical` of check {check} on {route}", names, cases_named(cases) if names else (), "id or tag"
        )


def _require(place: str, names: Iterable[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            hint = suggest(name, known) if len(known) < 20 or nearest(name, known) else "Mend or remove it."
            raise RegressError(f"regress.yaml: {place}: no case has the {what} {name!r}. {hint}")


def cases_named(cases: Sequence[Case]) -> dict[str, list[str]]:
    """The cases that each id and each tag stands for."""
    return grouped((name, case.id) for case in cases for name in {case.id, *case.tags})


def check_gates(config: Config, cases: Sequence[Case]) -> dict[tuple[str, str], list[CheckGate]]:
    """The `gate` sections of checks, by route and row."""
    holders = [(name, route.checks) for name, route in config.routes.items()]
    return grouped(
        ((route, entry.get("name") or entry["type"]), CheckGate.model_validate(entry["gate"]))
        for route, entries in holders + [(case.route, case.checks) for case in cases if case.checks]
        for entry in entries
        if entry.get("gate")
    )
