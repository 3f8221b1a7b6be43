"""Latency and cost per route, and the budgets on them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from regress_pipeline.config.policy import MetricBudget
from regress_pipeline.config.schema import Config
from regress_pipeline.gate.rules import first_set, slices_of
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import Metric
from regress_pipeline.storage.database import query, sql_file
from regress_pipeline.storage.tables import rows_with

if TYPE_CHECKING:
    import pyarrow as pa

_COLUMNS = ("route", "metric", "baseline", "candidate", "measured_apart")
_ROUNDING = 1 + 1e-9
"""A mean that is exactly at its limit may come out a hair above it."""


def route_metrics(config: Config, replies: "pa.Table") -> list[Metric]:
    metrics = _measured(replies)
    for metric in metrics:
        gates = (config.route(metric.route).gate, config.gate)
        _hold_to(first_set(*(getattr(gate.budgets, metric.metric) for gate in gates)), metric)
    return metrics


def slice_metrics(config: Config, cases: Sequence[Case], replies: "pa.Table") -> list[Metric]:
    """Only those that have a budget."""
    metrics = []
    for tag in sorted({tag for route in {case.route for case in cases} for tag in slices_of(config, route)}):
        tagged = {case.id for case in cases if tag in case.tags}
        for metric in _measured(rows_with(replies, "case_id", tagged)):
            policy = slices_of(config, metric.route).get(tag)
            if policy and (budget := getattr(policy.budgets, metric.metric)):
                metric.tag = tag
                _hold_to(budget, metric)
                metrics.append(metric)
    return metrics


def _measured(replies: "pa.Table") -> list[Metric]:
    found = query(sql_file(__package__, "metrics.sql"), replies=replies)
    return [Metric(**dict(zip(_COLUMNS, row, strict=True))) for row in found]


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
