"""The wording and the cells that every form of the report shares. All of it is plain text."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from regress_pipeline.errors import dollars, plural, some
from regress_pipeline.gate.rates import THIN
from regress_pipeline.model.diff import (
    ChangedCase,
    CheckChange,
    Diff,
    Interval,
    Metric,
    Rate,
    ShownReply,
)
from regress_pipeline.model.run import RunRecord
from regress_pipeline.model.typed_answers import calls_text

METRICS = {"latency_ms": "Mean latency", "latency_p95_ms": "p95 latency", "cost_usd": "Mean cost"}

_WORST_FIRST = ("error", "regressed", "undecided", "ok")
ROUTE_HEADERS = ["Route", "Cases", "Pass every check", "Regressed", "Fixed", "Latency", "Cost", "Status"]


_MOST_UNREAD = 3


class Table(Struct, frozen=True):
    headers: list[str]
    rows: list[list[str]]
    names: int
    """How many of the first columns hold users' names for things. The rest are our own figures."""
    statuses: Mapping[int, str] = {}
    """By row number, the status of a rate or a budget, which decides how the row is marked."""


def verdict_label(diff: Diff) -> str:
    softened = diff.verdict != "pass" and diff.exit_code == 0
    return diff.verdict.upper() + (" (report only)" if softened else "")


def subject(diff: Diff) -> str:
    if diff.candidate is None or diff.dataset is None:
        return "nothing was compared"
    against = f" against {diff.baseline}{record_mark(diff)}" if diff.baseline else ""
    return f"{diff.candidate}{against} on {diff.dataset}{' (draft)' if diff.draft else ''}"


def caveat(diff: Diff) -> str:
    """What ends the verdict's own line, wherever that is shown."""
    parts = [f"{some(own, 3)} on {route}" for route, own in diff.unread_parts.items()]
    if rest := parts[_MOST_UNREAD:]:
        parts[_MOST_UNREAD:] = [f"parts of {plural(len(rest), 'more route')}"]
    unread = [nothing_read(diff.unread_routes)] if diff.unread_routes else []
    unread += [f"nothing read {', nor '.join(parts)}"] if parts else []
    return "".join(f"; {each}" for each in unread)


def nothing_read(routes: list[str]) -> str:
    return f"nothing read what the replies say on {some(routes, 3)}"


def record_mark(diff: Diff) -> str:
    if diff.baseline_of_record is None:
        return ""
    inherited = f", from {diff.baseline_of_record}" * (diff.baseline_of_record != diff.dataset)
    return f" (baseline of record{inherited})"


def fails_gate(rate: Rate) -> bool:
    dropped = rate.status == "regressed" and rate.max_drop is not None
    return not rate.advisory and (dropped or rate.below_floor)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def rate_table(diff: Diff, *, intervals: bool = True) -> Table:
    """The pass rates, with slices last. A narrow terminal goes without the rates' own intervals."""

    def share(rate: float | None, interval: Interval | None) -> str:
        return percent(rate) + (
            f" ({interval[0] * 100:.0f}-{interval[1] * 100:.0f})" if intervals and interval else ""
        )

    rows = [
        [
            rate.place,
            rate.check,
            f"{rate.n}{'*' * rate.thin}",
            share(rate.baseline, rate.baseline_interval),
            share(rate.candidate, rate.candidate_interval),
            change_of(rate),
            "-" if rate.tolerated is None or rate.advisory else str(rate.tolerated),
            status_of(rate),
        ]
        for rate in diff.rates + diff.slices
    ]
    headers = ["Route", "Check", "n", "Baseline", "Candidate", "Change", "Allows", "Status"]
    return Table(headers, rows, 2, {n: rate.status for n, rate in enumerate(diff.rates + diff.slices)})


def legend(diff: Diff) -> str:
    thin = f" * Under {THIN} cases: too thin to trust." * any(rate.thin for rate in diff.rates + diff.slices)
    return f"Change is in points. Ranges are 95% intervals. Allows: failing cases within max_drop.{thin}"


def change_of(rate: Rate) -> str:
    """A rate's change in points. A missing reply is no failure, so a row that lacks one shows none."""
    if rate.baseline is None or rate.candidate is None or rate.difference_interval is None or rate.errored:
        return "-"
    low, high = rate.difference_interval
    return f"{(rate.candidate - rate.baseline) * 100:+z.1f} ({_points(low)} to {_points(high)})"


def overall_line(diff: Diff) -> str | None:
    if (overall := diff.min_ratio) is None or any(share.errored for share in diff.routes):
        return None
    limit = f"min_ratio {overall.threshold:g}" + " leaves out the floors" * overall.floors_aside
    ratio = "" if overall.ratio is None else f" (ratio {overall.ratio:.2f}, {limit})"
    rates = f"{overall.baseline:.1%} -> {overall.candidate:.1%} of {overall.n}"
    return f"Cases that pass every check: {rates}{ratio}"


def metric_table(diff: Diff) -> Table:
    cells: dict[str, dict[str, str]] = {}
    for metric in diff.metrics + diff.slice_metrics:
        cells.setdefault(metric.place, {})[metric.metric] = movement(metric)
    rows = [[route, *(found.get(name, "") for name in METRICS)] for route, found in cells.items()]
    over = {metric.place for metric in diff.metrics + diff.slice_metrics if metric.budget == "exceeded"}
    statuses = {n: "exceeded" for n, route in enumerate(cells) if route in over}
    return Table(["Route", *METRICS.values()], rows, 1, statuses)


def cases_with(diff: Diff, change: str) -> list[ChangedCase]:
    """Cases that `regressed`, or were `fixed`, beyond flakiness. Critical and gating ones come first."""
    gating = diff.regressed_cases if change == "regressed" else diff.fixed_cases
    found = [case for case in diff.cases if any(c.change == change and not c.flaky for c in case.checks)]
    return sorted(found, key=lambda case: (case.id not in diff.critical_cases, case.id not in gating))


def case_lists(diff: Diff) -> dict[str, list[str]]:
    """Case ids by status. Every count and filter goes by these, so that all agree with diff.json."""
    advisory = (c for c in diff.cases if any(k.advisory and k.change == "regressed" for k in c.checks))
    return {
        "regressed": list(diff.regressed_cases),
        "critical": diff.critical_cases,
        "errored": [case.id for case in diff.shown_cases.values() if case.errors],
        "advisory": [case.id for case in advisory if case.id not in diff.regressed_cases],
        "flaky": list(diff.flaky_cases),
        "fixed": list(diff.fixed_cases),
    }


def counts(diff: Diff) -> list[tuple[int, str]]:
    """The cases of each status that there is, in words."""
    lists = case_lists(diff)
    regressed = "look worse, unconfirmed" if unconfirmed(diff) else "regressed"
    words = {"errored": "errored", "flaky": "flaky", "advisory": "worse on advisory checks alone"}
    rest = [(len(lists[status]), text) for status, text in words.items() if lists[status]]
    return [(len(lists["regressed"]), regressed), (len(lists["fixed"]), "fixed"), *rest]


def unconfirmed(diff: Diff) -> bool:
    """Whether what looks worse may be a flake, as a run that broke buys no further samples."""
    return diff.verdict == "error"


def run_line(run: RunRecord) -> str:
    cost = "cost unknown" if run.cost_usd is None else f"spent {dollars(run.cost_usd)}"
    parts = [f"{run.time:%Y-%m-%d %H:%M} UTC", run.commit and f"commit {run.commit[:8]}", cost]
    return ", ".join(filter(None, parts))


def flaky_line(diff: Diff) -> str | None:
    if not diff.flaky_cases:
        return None
    return (
        f"{plural(len(diff.flaky_cases), 'flaky case')}, whose samples disagree: "
        f"{some(list(diff.flaky_cases), 10)}"
    )


def change_line(change: CheckChange) -> str:
    before, after = change.baseline, change.candidate
    marks = ["advisory"] if change.advisory else []
    marks += ["flaky"] * change.flaky
    if max(before.samples, after.samples) > 1:
        marks.append(
            f"the baseline passed {before.passed} of {plural(before.samples, 'sample')}, "
            f"the candidate {after.passed} of {after.samples}"
        )
    reason = after.reason if change.change == "regressed" else f"fixed, was: {before.reason}"
    return f"{_marked(change.check, marks)}: {reason}"


def reply_text(reply: ShownReply) -> str:
    if any("user" in each for each in reply.rounds):
        said = (
            (r["text"], calls_text(r["tool_calls"]), r.get("user") and f"user: {r['user']}")
            for r in reply.rounds
        )
        return "\n".join(part for parts in said for part in parts if part)
    return "\n".join(filter(None, [calls_text(reply.tool_calls), reply.output])) or "(empty)"


def status_of(rate: Rate) -> str:
    marks = ["advisory"] if rate.advisory else ["confirmed"] if rate.confirmed else []
    marks += ["counted with the others"] * (rate.netted and rate.status != "unchanged")
    if rate.regressed and rate.fixed:
        marks.append(f"{rate.regressed} broke, {rate.fixed} fixed")
    if rate.below_floor:
        marks.append(f"below {percent(rate.min_pass_rate)}")
    if rate.errored:
        marks.append(f"{rate.errored} errored")
    if rate.unscored:
        marks.append(f"{rate.unscored} unscored")
    return _marked(rate.status, marks)


def _points(share: float) -> str:
    """A share in points. It keeps a decimal where rounding would hide which side of zero it is on."""
    return f"{share * 100:+z.{1 if 0 < abs(share) <= 0.005 else 0}f}"


def _marked(text: str, marks: list[str]) -> str:
    return f"{text} ({', '.join(marks)})" if marks else text


def amount(metric: str, value: float | None) -> str:
    if value is None:
        return "unknown"
    return dollars(value, 5) if metric == "cost_usd" else f"{value:,.0f} ms"


def relative_change(metric: Metric) -> str | None:
    before, after = metric.baseline, metric.candidate
    return f"{after / before - 1:+z.0%}" if before and after is not None else None


def metric_marks(metric: Metric) -> list[str]:
    marks = list(filter(None, [relative_change(metric)]))
    return marks + ["over budget"] * (metric.budget == "exceeded") + ["timed apart"] * metric.measured_apart


def movement(metric: Metric) -> str:
    if metric.baseline is None and metric.candidate is None:
        return "unknown"
    before, after = (amount(metric.metric, value) for value in (metric.baseline, metric.candidate))
    return _marked(f"{before} -> {after}", metric_marks(metric))


class RouteLine(Struct, frozen=True):
    route: str
    status: str
    loss: float
    cells: list[str]
    """Those between its name and its status."""


def route_lines(diff: Diff) -> list[RouteLine]:
    """One for each route, worst first."""
    route_of = {case.id: case.route for case in diff.cases}
    regressed, fixed = (Counter(map(route_of.get, ids)) for ids in (diff.regressed_cases, diff.fixed_cases))
    statuses = dict.fromkeys((rate.route for rate in diff.rates), "ok")
    found = [(route_of[case], "regressed") for case in diff.critical_cases if case in route_of]
    found += [(m.route, "regressed") for m in diff.metrics + diff.slice_metrics if m.budget == "exceeded"]
    found += [
        (rate.route, "regressed" if fails_gate(rate) and rate.status != "error" else rate.status)
        for rate in diff.rates + diff.slices
        if fails_gate(rate) or (rate.status in ("error", "undecided") and not rate.advisory)
    ]
    for route, status in found:
        statuses[route] = min(status, statuses[route], key=_WORST_FIRST.index)
    shares = {share.route: share for share in diff.routes}
    changes = {(metric.route, metric.metric): relative_change(metric) for metric in diff.metrics}
    lines = []
    for route, status in statuses.items():
        share = shares.get(route)
        passing = f"{share.baseline:.1%} -> {share.candidate:.1%}" if share and not share.errored else "-"
        for taste in (p for p in diff.preferences if p.route == route and p.standing == "behind"):
            passing = passing if taste.advisory else f"win rate {taste.win_rate:.0%}"
        cells = [f"{share.n:,}" if share else "-", passing, f"{regressed[route]:,}", f"{fixed[route]:,}"]
        cells += [changes.get((route, metric)) or "-" for metric in ("latency_ms", "cost_usd")]
        lines.append(RouteLine(route, status, share.baseline - share.candidate if share else 0, cells))
    return sorted(lines, key=lambda line: (_WORST_FIRST.index(line.status), -line.loss, line.route))


def route_table(lines: list[RouteLine]) -> Table:
    rows = [[line.route, *line.cells, line.status] for line in lines]
    return Table(ROUTE_HEADERS, rows, 1, {number: line.status for number, line in enumerate(lines)})
