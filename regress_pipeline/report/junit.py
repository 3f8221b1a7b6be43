"""junit.xml: a test for the verdict and one for each row. A regression is a failure, an outage an error."""

from collections import defaultdict
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from regress_pipeline.formats.differences import clip
from regress_pipeline.model.diff import Diff, Metric, Rate
from regress_pipeline.report import rulings, tables
from regress_pipeline.report.escaping import visible

FORMAT = 1
_MOST_CASES = 200
_REASON_CHARACTERS = 500
_PROPERTIES = {"verdict", "dataset", "baseline", "candidate", "baseline_of_record"}
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}

_TestResult = tuple[str, str] | None
"""`failure`, `error` or `skipped`, and why. None is a pass."""


def render(diff: Diff) -> str:
    root = _add(None, "testsuites", name=f"regress: {tables.subject(diff)}{tables.caveat(diff)}")
    gate = _add(root, "testsuite", name="gate")
    properties = SubElement(gate, "properties")
    for name, value in {"format": FORMAT, **diff.model_dump(include=_PROPERTIES)}.items():
        if value is not None:
            _add(properties, "property", name=name, value=str(value))
    kind = {"pass": None, "error": "error"}.get(diff.verdict, "failure")
    said = diff.verdict.upper() + tables.caveat(diff)
    outcome = (kind, f"{said}: {' '.join(diff.reasons)}") if kind else None
    notes = [*rulings.figure_lines(diff), *(f"Note: {note}" for note in diff.notes)]
    _test(diff, gate, "verdict", outcome, [*[said] * bool(tables.caveat(diff)), *diff.reasons, *notes])

    routes = dict.fromkeys([*(r.route for r in diff.rates), *(m.route for m in diff.metrics if m.budget)])
    suites = {route: _add(root, "testsuite", name=route) for route in routes}
    cases = _regressions(diff)
    for rate in diff.rates + diff.slices:
        lines = cases[rate.route, rate.check, rate.tag]
        more = [f"and {len(lines) - _MOST_CASES:,} more in report.html"] * (len(lines) > _MOST_CASES)
        lines = [_movement(rate), *lines[:_MOST_CASES], *more]
        _test(diff, suites[rate.route], _tagged(rate.check, rate.tag), _of_rate(rate), lines)
    for metric in diff.metrics + diff.slice_metrics:
        if metric.budget:
            name = _tagged(f"{metric.metric} budget", metric.tag)
            _test(diff, suites[metric.route], name, _of_budget(metric), [tables.movement(metric)])

    for parent in (root, *root):
        for attribute, tag in _COUNTS.items():
            parent.set(attribute, str(sum(1 for _ in parent.iter(tag))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _regressions(diff: Diff) -> dict[tuple[str, str, str | None], list[str]]:
    lines = defaultdict(list)
    for case in diff.cases:
        for change in case.checks:
            if change.change == "regressed":
                reason = clip(" ".join((change.candidate.reason or "").split("\n")), _REASON_CHARACTERS)
                line = f"{case.id}{' (flaky)' * change.flaky}: {reason}"
                for tag in {None, *case.tags}:
                    lines[case.route, change.check, tag].append(line)
    return lines


def _of_rate(rate: Rate) -> _TestResult:
    if rate.advisory:
        return ("skipped", _movement(rate)) if rate.status in ("regressed", "error", "unscored") else None
    if rate.status == "error":
        return "error", _movement(rate)
    if tables.fails_gate(rate):
        return "failure", _movement(rate)
    return ("skipped", _movement(rate)) if rate.status in ("unscored", "undecided") else None


def _of_budget(metric: Metric) -> _TestResult:
    if metric.budget == "unknown":
        return "error", "It has a budget, but the figure is unknown."
    return ("failure", tables.movement(metric)) if metric.budget == "exceeded" else None


def _movement(rate: Rate) -> str:
    shares = f"{tables.percent(rate.baseline)} -> {tables.percent(rate.candidate)}"
    return f"{tables.status_of(rate)}: {shares} of {rate.n}"


def _tagged(name: str, tag: str | None) -> str:
    return name if tag is None else f"{name} [{tag}]"


def _test(diff: Diff, suite: Element, name: str, outcome: _TestResult, lines: list[str]) -> None:
    test = _add(suite, "testcase", classname=suite.attrib["name"], name=name)
    text = visible("\n".join(lines))
    kind, message = outcome or (None, "")
    if kind == "failure" and diff.report_only:  # CI servers fail a build on a failure, whatever the exit.
        kind, message = "skipped", f"Report only. {message}"
    if kind in ("failure", "error"):
        _add(test, kind, message=message).text = text
        return
    if kind:
        _add(test, kind, message=message)
    SubElement(test, "system-out").text = text


def _add(parent: Element | None, tag: str, **attributes: str) -> Element:
    """Adds an element. XML has no way to write most control characters, so they are spelt out."""
    shown = {name: visible(value) for name, value in attributes.items()}
    return Element(tag, shown) if parent is None else SubElement(parent, tag, shown)
