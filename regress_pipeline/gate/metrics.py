"""Latency and cost per route, and the budgets on them."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from regress_pipeline.config.policy import MetricBudget
from regress_pipeline.config.schema import Config
from regress_pipeline.gate.policy import first_set, slices_of
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import Metric, Path
from regress_pipeline.model.reply import SIDES, Reply, Side
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.transcript import Transcript

_ROUNDING = 1 + 1e-9
"""A mean that is exactly at its limit may come out a hair above it."""
_MOST_TIMED_APART = 0.1
"""Of a route's cases. An endpoint's speed varies by the hour, so different runs compare poorly."""

_Answers = list[tuple[str, Side, list[Reply]]]
"""Each side's replies to each case."""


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
    calling = {sample.case.route for sample in samples if sample.reply.tool_calls and not sample.reply.error}
    transcripts = grouped(
        ((s.case.route, s.side), s.transcript)
        for s in samples
        if s.case.route in calling and s.reply.error is None
    )
    return [_path(route, side, own) for (route, side), own in sorted(transcripts.items())]


def _path(route: str, side: Side, transcripts: Sequence[Transcript]) -> Path:
    turns = sum(len(each.turns) for each in transcripts)
    calls, rounds = sum(len(t.tool_calls) for t in transcripts), sum(len(t.rounds) for t in transcripts)
    return Path(route=route, side=side, calls=calls / turns, rounds=rounds / turns)


def _measured(samples: Sequence[Sample]) -> Iterator[Metric]:
    """Over cases. One on which either side failed is left out of both, so that a failure is no saving."""
    failed = {sample.case.id for sample in samples if sample.reply.error is not None}
    replies = grouped(
        ((s.case.route, s.case.id, s.side), s.reply) for s in samples if s.case.id not in failed
    )
    routes = grouped((route, (case, side, own)) for (route, case, side), own in replies.items())
    for route, answers in sorted(routes.items()):
        times, costs = (_by_side(answers, figure) for figure in ("latency_ms", "cost_usd"))
        apart = _share_timed_apart(answers) > _MOST_TIMED_APART
        for name, summary, values in (
            ("latency_ms", fmean, times),
            ("latency_p95_ms", _p95, times),
            ("cost_usd", fmean, costs),
        ):
            sides = {side: summary(values[side]) if values[side] else None for side in SIDES}
            yield Metric(route=route, metric=name, measured_apart=apart and values is times, **sides)


def _by_side(answers: _Answers, figure: str) -> dict[Side, list[float]]:
    """The mean of each case for which it is known."""
    return grouped(
        (side, sum(known) / len(known))
        for _, side, replies in answers
        if (known := [value for reply in replies if (value := getattr(reply, figure)) is not None])
    )


def _p95(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return ordered[-(-95 * len(ordered) // 100) - 1]


def _share_timed_apart(answers: _Answers) -> float:
    runs = {(case, min(filter(None, [r.bought_in for r in own]), default="")) for case, _, own in answers}
    cases = len({case for case, _ in runs})
    return (len(runs) - cases) / cases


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
