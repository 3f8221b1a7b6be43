"""Why a run cannot be trusted, why a candidate fails, and why there may be too little evidence."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from regress_pipeline.config.schema import Config
from regress_pipeline.errors import plural, some
from regress_pipeline.gate.assessment import Assessment
from regress_pipeline.gate.evidence import Row
from regress_pipeline.gate.rates import lost_and_gained
from regress_pipeline.gate.rules import first_set
from regress_pipeline.gate.statistics import cases_to_prove, paired_interval
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import COMPLETED, Diff, Metric, Rate, Ratio

_MOST_CAUSES = 5


def missing_replies(replies: Sequence[dict[str, Any]]) -> Iterator[str]:
    causes = defaultdict(list)
    for reply in replies:
        if reply["error"] is not None:
            causes[reply["error"]].append(reply)
    commonest = sorted(causes.items(), key=lambda item: -len(item[1]))
    for cause, failed in commonest[:_MOST_CAUSES]:
        models, ids = (sorted({reply[key] for reply in failed}) for key in ("model", "case_id"))
        yield f"{' and '.join(models)} gave no reply to {plural(len(ids), 'case')} ({some(ids, 3)}): {cause}"
    if left_out := len(commonest[_MOST_CAUSES:]):
        yield f"Replies are missing for {plural(left_out, 'more cause')}: see the `error` column."


def broken_checks(row: Row, unanswered: set[str]) -> Iterator[str]:
    """Errors of the check itself, on cases that both models did answer."""
    broken = {case: pair for case, pair in row.errored.items() if case not in unanswered}
    if broken:
        pair = next(iter(broken.values()))
        cause = next(
            (why for (side, n), why in pair.reasons.items() if pair.of(side)[n] is None), "no verdict"
        )
        yield (
            f"Check {row.check} on {row.route} could not run on "
            f"{plural(len(broken), 'case')} ({some(list(broken))}): {cause}"
        )


def hopeless_routes(rows: Sequence[Row], accepted: Collection[str]) -> Iterator[str]:
    """`completed` is no check of the user's, and counts only where it is all that could be scored."""
    outcomes: dict[tuple[str, bool], set[bool | None]] = defaultdict(set)
    for row in rows:
        if not row.advisory:
            pairs = {pair for case, pair in row.cases.items() if case not in accepted}
            passed = (passed for pair in pairs for passed in pair.baseline.values())
            outcomes[row.route, row.check == COMPLETED].update(passed)
    for route in sorted({route for route, _ in outcomes}):
        if (outcomes[route, False] or outcomes[route, True]) == {False}:
            yield (
                f"The baseline fails every check on every case of route {route!r}, so no candidate could "
                "do worse. Mend the route's checks, or its prompt."
            )


def place(found: Rate | Ratio | Metric) -> str:
    return found.route if found.tag is None else f"{found.route} [{found.tag}]"


def failures(diff: Diff) -> Iterator[str]:
    gating = [rate for rate in diff.rates + diff.slices if not rate.advisory]
    if dropped := [
        f"{place(r)}/{r.check}" for r in gating if r.status == "regressed" and r.max_drop is not None
    ]:
        yield f"{plural(len(dropped), 'check')} dropped by more than max_drop: {some(dropped)}."
    if low := [f"{place(r)}/{r.check} at {r.candidate:.1%}" for r in gating if r.below_floor]:
        yield f"{plural(len(low), 'check')} fell short of min_pass_rate: {some(low)}."
    if diff.critical_cases:
        yield f"{plural(len(diff.critical_cases), 'critical case')} regressed: {some(diff.critical_cases)}."
    for ratio in filter(None, [diff.min_ratio, *diff.slice_ratios]):
        if not ratio.passed:
            yield (
                f"Cases{f' of {place(ratio)}' if ratio.tag else ''} that pass every check fell from "
                f"{ratio.baseline:.1%} to {ratio.candidate:.1%}, below min_ratio {ratio.threshold:g} of that."
            )
    for metric in diff.metrics + diff.slice_metrics:
        if metric.budget == "exceeded":
            remedy = "retimes the candidate only" if diff.baseline_of_record else "times them together"
            apart = f" The two sides were timed in different runs: --refresh {remedy}."
            yield (
                f"{metric.metric} on {place(metric)} is {metric.candidate:.6g}, over its budget of "
                f"{metric.limit:.6g}.{apart * metric.measured_apart}"
            )


def unknown_budgets(diff: Diff) -> Iterator[str]:
    for metric in diff.metrics + diff.slice_metrics:
        if metric.budget == "unknown":
            yield (
                f"{metric.metric} on {place(metric)} has a budget, but is unknown. "
                "Give the model a `price`, add the figure to its recorded replies, or remove the budget."
            )


def warnings(config: Config, cases: Sequence[Case], assessment: Assessment) -> Iterator[str]:
    if assessment.missing:
        yield f"This policy needs {plural(len(assessment.missing), 'more sample')}. Run `regress compare`."
    if stark := _stark_but_unconfirmed(assessment):
        yield (
            f"{plural(len(stark), 'critical case')} failed every sample ({some(stark)}), but the baseline of "
            "record has too few to confirm it. Set `promote.samples` to 6, and promote the baseline again."
        )
    sizes = Counter(case.route for case in cases)
    for route in sorted({*sizes, *config.routes}):
        gates = (config.route(route).gate, config.gate)
        fewest = first_set(*(gate.min_cases for gate in gates)) or 0
        if sizes[route] < fewest:
            yield (
                f"Route {route} has {plural(sizes[route], 'case')}, and min_cases is {fewest}. "
                f"Add {fewest - sizes[route]:,} more."
            )
        if first_set(*(gate.prove for gate in gates)):
            yield from _unproven(route, assessment)


def _stark_but_unconfirmed(assessment: Assessment) -> list[str]:
    """Against a small record, not even the starkest loss of a single case is significant."""
    cleared = (c for c in assessment.rules.critical if assessment.decision.findings.get(c) == "cleared")
    return sorted({case for claim in cleared for case, pair in claim.row.cases.items() if pair.loss == 1})


def _unproven(route: str, assessment: Assessment) -> Iterator[str]:
    for rule in assessment.rules.rows:
        if rule.row.route == route and rule.claim and rule.max_drop is not None:
            evidence = (*lost_and_gained(rule.row), len(rule.row.cases))
            if (worst := -paired_interval(*evidence)[0]) > rule.max_drop:
                more = cases_to_prove(*evidence, rule.max_drop)
                settle = f"About {plural(more, 'more case')}" if more else "No number of cases"
                yield (
                    f"{route}{f' [{rule.tag}]' if rule.tag else ''}/{rule.row.check} could have dropped by "
                    f"{worst:.1%}, and max_drop is {rule.max_drop:.1%}. {settle} "
                    "like these would rule that out."
                )
