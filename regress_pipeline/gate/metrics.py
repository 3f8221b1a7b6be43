"""Latency and cost per route, and the budgets on them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from regress_pipeline.config.policy import MetricBudget
from regress_pipeline.config.schema import Config
from regress_pipeline.gate.policy import first_set, slices_of
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import Metric, Path
from regress_pipeline.model.reply import SIDES, Reply, Side
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.transcript import Transcript

_ROUNDING = 1 + 1e-9
"""A mean that is exactly at its limit may come out a hair above it."""
_MOST_TIMED_APART = 0.1
"""Of a route's cases. An endpoint's speed varies by the hour, so different runs compare poorly."""

_Replies = dict[Side, list[Reply]]
"""Those to one case."""


def route_metrics(config: Config, samples: Sequence[Sample]) -> list[Metric]:
    metrics = list(_measured(samples))
    for metric in metrics:
        gates = (config.route(metric.route).gate, config.gate)
        _hold_to(first_set(*(getattr(gate.budgets, metric.metric) for gate in gates)), metric)
    return metrics


def slice_metrics(config: Config, cases: Sequence[Case], samples: Sequence[Sample]) -> list[Metric]:
    """Only those that have a budget."""
    metrics = []
    for tag in sorted({tag for route in {case.route for case in cases} for tag in slices_of(config, route)}):
        for metric in _measured([sample for sample in samples if tag in sample.case.tags]):
            policy = slices_of(config, metric.route).get(tag)
            if policy and (budget := getattr(policy.budgets, metric.metric)):
                metric.tag = tag
                _hold_to(budget, metric)
                metrics.append(metric)
    return metrics


def route_paths(samples: Sequence[Sample]) -> list[Path]:
    """Of the routes on which either side called a tool. Paths do not gate, but they are latency and cost."""
    transcripts: dict[str, dict[Side, list[Transcript]]] = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        if sample.reply.error is None:
            transcripts[sample.case.route][sample.side].append(sample.transcript)
    return [
        _path(route, side, sides[side])
        for route, sides in sorted(transcripts.items())
        if any(each.tool_calls for own in sides.values() for each in own)
        for side in SIDES
        if side in sides
    ]


def _path(route: str, side: Side, transcripts: Sequence[Transcript]) -> Path:
    turns = sum(len(each.turns) for each in transcripts)
    calls, rounds = sum(len(t.tool_calls) for t in transcripts), sum(len(t.rounds) for t in transcripts)
    return Path(route=route, side=side, calls=calls / turns, rounds=rounds / turns)


def _measured(samples: Sequence[Sample]) -> Iterator[Metric]:
    """Over cases. One on which either side failed is left out of both, so that a failure is no saving."""
    failed = {sample.case.id for sample in samples if sample.reply.error is not None}
    routes: dict[str, dict[str, _Replies]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for sample in samples:
        if sample.case.id not in failed:
            routes[sample.case.route][sample.case.id][sample.side].append(sample.reply)
    for route, cases in sorted(routes.items()):
        times, costs = (_by_side(cases.values(), figure) for figure in ("latency_ms", "cost_usd"))
        apart = fmean(map(_timed_apart, cases.values())) > _MOST_TIMED_APART
        for name, summary, values in (
            ("latency_ms", fmean, times),
            ("latency_p95_ms", _p95, times),
            ("cost_usd", fmean, costs),
        ):
            sides = {side: summary(values[side]) if values[side] else None for side in SIDES}
            yield Metric(route=route, metric=name, measured_apart=apart and values is times, **sides)


def _by_side(cases: Iterable[_Replies], figure: str) -> dict[Side, list[float]]:
    """The mean of each case for which it is known."""
    means: dict[Side, list[float]] = {side: [] for side in SIDES}
    for case in cases:
        for side, replies in case.items():
            if known := [value for reply in replies if (value := getattr(reply, figure)) is not None]:
                means[side].append(sum(known) / len(known))
    return means


def _p95(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return ordered[-(-95 * len(ordered) // 100) - 1]


def _timed_apart(case: _Replies) -> bool:
    runs = {min((reply.bought_in for reply in own if reply.bought_in), default="") for own in case.values()}
    return len(runs) > 1


def _hold_to(budget: MetricBudget | None, metric: Metric) -> None:
    if budget is None:
        return
    if metric.candidate is None or (metric.baseline is None and budget.max_increase is not None):
        metric.budget = "unknown"
        return
    limits = [] if budget.max is None else [budget.max]
    if budget.max_increase is not None and metric.baseline is not None:
        limits.append(metric.baseline * (1 + budget.max_increase))
    metric.limit = min(limits)
    metric.budget = "exceeded" if metric.candidate > metric.limit * _ROUNDING else "kept"
