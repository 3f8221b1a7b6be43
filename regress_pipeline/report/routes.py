"""One line for each route, worst first."""

from collections import Counter
from dataclasses import dataclass

from regress_pipeline.model.diff import Diff
from regress_pipeline.report import tables

_WORST_FIRST = ("error", "regressed", "undecided", "ok")
HEADERS = ["Route", "Cases", "Pass every check", "Regressed", "Fixed", "Latency", "Cost", "Status"]


@dataclass(frozen=True)
class RouteLine:
    route: str
    status: str
    loss: float
    cells: list[str]
    """Those between its name and its status."""


def route_lines(diff: Diff) -> list[RouteLine]:
    route_of = {case.id: case.route for case in diff.cases}
    regressed, fixed = (Counter(map(route_of.get, ids)) for ids in (diff.regressed_cases, diff.fixed_cases))
    statuses = dict.fromkeys((rate.route for rate in diff.rates), "ok")
    found = [(route_of[case], "regressed") for case in diff.critical_cases if case in route_of]
    found += [(m.route, "regressed") for m in diff.metrics + diff.slice_metrics if m.budget == "exceeded"]
    found += [
        (rate.route, "regressed" if tables.fails_gate(rate) and rate.status != "error" else rate.status)
        for rate in diff.rates + diff.slices
        if tables.fails_gate(rate) or (rate.status in ("error", "undecided") and not rate.advisory)
    ]
    for route, status in found:
        statuses[route] = min(status, statuses[route], key=_WORST_FIRST.index)
    shares = {share.route: share for share in diff.routes}
    changes = {(metric.route, metric.metric): tables.relative_change(metric) for metric in diff.metrics}
    lines = []
    for route, status in statuses.items():
        share = shares.get(route)
        passing = f"{share.baseline:.1%} -> {share.candidate:.1%}" if share and not share.errored else "-"
        cells = [f"{share.n:,}" if share else "-", passing, f"{regressed[route]:,}", f"{fixed[route]:,}"]
        cells += [changes.get((route, metric)) or "-" for metric in ("latency_ms", "cost_usd")]
        lines.append(RouteLine(route, status, share.baseline - share.candidate if share else 0, cells))
    return sorted(lines, key=lambda line: (_WORST_FIRST.index(line.status), -line.loss, line.route))


def route_table(lines: list[RouteLine]) -> tables.Table:
    rows = [[line.route, *line.cells, line.status] for line in lines]
    return tables.Table(HEADERS, rows, 1, {number: line.status for number, line in enumerate(lines)})
