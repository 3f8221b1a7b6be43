"""A verdict as the Dagster UI shows it: in words, in a chart, and in numbers that it plots."""

from pathlib import Path

import dagster as dg

from regress_pipeline.errors import plural, some
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import clip
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration.chart import chart
from regress_pipeline.orchestration.metadata import Metadata
from regress_pipeline.report import markdown, tables
from regress_pipeline.report.causes import Cause, causes
from regress_pipeline.report.escaping import code

_WORDS = ("verdict", "compared", "reason", "traffic", "next")
_ON_THE_CHECK = (
    *(*_WORDS, "summary", "top_causes", "chart", "table", "report_html"),
    *("regressed_cases", "total_bought_in_this_run"),
)
"""Dagster sorts a check's metadata by name, so more than these would bury the verdict."""
_MOST_CAUSES = 10
_MOST_PLOTS = 40
"""Of single rows, and of routes' metrics. Dagster draws a plot for each."""


def concluded(
    context: dg.AssetExecutionContext, diff: Diff, folder: Path, more: Metadata
) -> dg.MaterializeResult[None]:
    """The asset that holds a verdict, with its check."""
    say = context.log.info if diff.verdict == "pass" else context.log.error
    say("%s: %s Reports are in %s", diff.verdict, " ".join(diff.reasons), folder)
    shown, version = of_diff(diff, folder, more), dg.DataVersion(jsontext.digest(diff.model_dump_json()))
    return dg.MaterializeResult(metadata=shown, check_results=[check_of(diff, shown)], data_version=version)


def check_of(diff: Diff, shown: Metadata) -> dg.AssetCheckResult:
    softened = diff.verdict != "pass" and diff.exit_code == 0
    return dg.AssetCheckResult(
        passed=diff.verdict == "pass",
        severity=dg.AssetCheckSeverity.WARN if softened else dg.AssetCheckSeverity.ERROR,
        description=_headline(diff) + tables.caveat(diff),
        metadata={key: shown[key] for key in _ON_THE_CHECK if key in shown},
    )


def of_diff(diff: Diff, folder: Path | None, more: Metadata) -> Metadata:
    """Dagster keeps this order, so the words come first."""
    shown = _story(diff, folder)
    if diff.verdict != "error":  # Its zero regressions would plot as a good day.
        shown |= _numbers(diff)
    if folder:
        shown |= {"dagster/row_count": len(diff.rates), "path": dg.MetadataValue.path(folder)}
    shown |= more
    return {key: shown[key] for key in _WORDS if key in shown} | shown


def _headline(diff: Diff) -> str:
    """Short, as the check's history sets it in a narrow column."""
    if diff.verdict == "pass":
        return "pass"
    beyond_flakiness = {case.id for case in tables.cases_with(diff, "regressed")} & set(diff.regressed_cases)
    if diff.verdict == "fail" and beyond_flakiness:
        return f"fail: {plural(len(beyond_flakiness), 'case')} regressed"
    return f"{diff.verdict}: {' '.join(diff.reasons[:1])}"


def _story(diff: Diff, folder: Path | None) -> Metadata:
    """Markdown takes a click to open, so the reason and the largest cause are also there as plain text."""
    found = causes(diff)
    shown: Metadata = {"verdict": diff.verdict, "compared": tables.subject(diff)}
    if diff.unread_routes:
        shown["unread"] = tables.nothing_read(diff.unread_routes)
    if diff.reasons:
        shown["reason"] = " ".join(diff.reasons)
    if found:
        top = found[0]
        shown["largest_cause"] = f"{top.label} ({plural(len(top.case_ids), 'case')} on {top.route})"
        shown["top_causes"] = dg.MetadataValue.md(_causes(found))
    if picture := chart(diff):
        shown["chart"] = dg.MetadataValue.md(picture)
    if diff.rates:
        shown["summary"] = dg.MetadataValue.md(markdown.opening(diff))
        shown["table"] = dg.MetadataValue.md(markdown.rates(diff))
        shown["report"] = dg.MetadataValue.md(markdown.render(diff))
    if folder:
        shown["report_html"] = dg.MetadataValue.path(folder / "report.html")
    return shown


def _causes(found: list[Cause]) -> str:
    """A list, as Dagster sets short Markdown in place, where a table would push other values off the page."""
    lines = [
        f"1. {code(clip(cause.label, 120))} in {code(cause.route)} / {code(cause.check)}"
        f"{' (advisory)' * cause.advisory}. **{plural(len(cause.case_ids), 'case')}**: "
        f"{some([code(case_id) for case_id in cause.case_ids], 3)}"
        for cause in found[:_MOST_CAUSES]
    ]
    more = len(found) - len(lines)
    return "\n".join(lines) + (f"\n\n`report.html` has {plural(more, 'more cause')}." if more else "")


def _numbers(diff: Diff) -> Metadata:
    shown: Metadata = {"regressed_cases": len(diff.regressed_cases), "fixed_cases": len(diff.fixed_cases)}
    if overall := diff.min_ratio:
        shown["all_checks_pass_percent"] = _percent(overall.candidate)
        shown["baseline_pass_percent"] = _percent(overall.baseline)
    shown["flaky_cases"] = len(diff.flaky_cases)
    # Plots are sorted by name, and these names put them after the totals.
    rates = [
        (f"route {rate.place}: {rate.check} pass %", _percent(rate.candidate))
        for rate in diff.rates
        if rate.candidate is not None
    ]
    metrics = [
        (f"route {metric.place}: {metric.metric}", float(f"{metric.candidate:.4g}"))
        for metric in diff.metrics
        if metric.candidate is not None and metric.metric in ("latency_ms", "cost_usd")
    ]
    return shown | dict(sorted(rates[:_MOST_PLOTS] + metrics[:_MOST_PLOTS]))


def _percent(share: float) -> float:
    return round(share * 100.0, 2)
