"""The wording and the cells that every form of the report shares. All of it is plain text."""

import re
from dataclasses import dataclass

from regress_pipeline.gate.diff import ChangedCase, CheckChange, Diff, Metric, Rate, ShownReply
from regress_pipeline.storage import jsontext

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[str]]
    names: int
    """How many of the first columns hold users' names for things. The rest are our own figures."""


def visible(text: str) -> str:
    """Text with its control characters spelt out, so that a reply cannot drive a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def verdict_label(diff: Diff) -> str:
    softened = diff.verdict != "pass" and diff.exit_code == 0
    return diff.verdict.upper() + (" (report only)" if softened else "")


def subject(diff: Diff) -> str:
    if diff.candidate is None or diff.dataset is None:
        return "nothing was compared"
    against = f" against {diff.baseline}" if diff.baseline else ""
    return f"{diff.candidate}{against} on {diff.dataset}{' (draft)' if diff.draft else ''}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def rate_table(diff: Diff) -> Table:
    rows = [
        [rate.route, rate.check, str(rate.n), percent(rate.baseline), percent(rate.candidate), _status(rate)]
        for rate in diff.rates
    ]
    return Table(["Route", "Check", "n", "Baseline", "Candidate", "Status"], rows, names=2)


def overall_line(diff: Diff) -> str | None:
    if (overall := diff.min_ratio) is None:
        return None
    ratio = "" if overall.ratio is None else f" (ratio {overall.ratio:.2f}, min_ratio {overall.threshold:g})"
    rates = f"{overall.baseline:.1%} -> {overall.candidate:.1%} of {overall.n}"
    return f"Cases that pass every check: {rates}{ratio}"


def metric_table(diff: Diff) -> Table:
    cells: dict[str, dict[str, str]] = {}
    for metric in diff.metrics:
        cells.setdefault(metric.route, {})[metric.metric] = _movement(metric)
    rows = [[route, found["latency_ms"], found["cost_usd"]] for route, found in cells.items()]
    return Table(["Route", "Mean latency", "Mean cost"], rows, names=1)


def cases_with(diff: Diff, change: str) -> list[ChangedCase]:
    """Cases that `regressed`, or were `fixed`, with those that gate first."""
    gating = diff.regressed_cases if change == "regressed" else diff.fixed_cases
    found = [case for case in diff.cases if any(check.change == change for check in case.checks)]
    return sorted(found, key=lambda case: case.id not in gating)


def change_line(change: CheckChange) -> str:
    before, after = change.baseline, change.candidate
    marks = ["advisory"] if change.advisory else []
    if max(before.samples, after.samples) > 1:
        marks.append(f"{before.passed} of {before.samples} against {after.passed} of {after.samples}")
    reason = after.reason if change.change == "regressed" else f"fixed, was: {before.reason}"
    return f"{_marked(change.check, marks)}: {reason}"


def reply_text(reply: ShownReply) -> str:
    calls = [f"{call['name']}({jsontext.as_text(call.get('args'))})" for call in reply.tool_calls]
    return "\n".join(filter(None, [*calls, reply.output])) or "(empty)"


def _status(rate: Rate) -> str:
    marks = ["advisory"] if rate.advisory else []
    if rate.regressed and rate.fixed:
        marks.append(f"{rate.regressed} broke, {rate.fixed} fixed")
    if rate.errored:
        marks.append(f"{rate.errored} errored")
    if rate.unscored:
        marks.append(f"{rate.unscored} unscored")
    return _marked(rate.status, marks)


def _marked(text: str, marks: list[str]) -> str:
    return f"{text} ({', '.join(marks)})" if marks else text


def _movement(metric: Metric) -> str:
    def amount(value: float | None) -> str:
        if value is None:
            return "unknown"
        return f"${value:.5f}" if metric.metric == "cost_usd" else f"{value:,.0f} ms"

    before, after = metric.baseline, metric.candidate
    if before is None and after is None:
        return "unknown"
    change = f" ({after / before - 1:+.0%})" if before and after is not None else ""
    return f"{amount(before)} -> {amount(after)}{change}"
