"""A rule and its finding as a row of the report, with its intervals."""

from collections.abc import Sequence
from fractions import Fraction
from math import floor

from regress_pipeline.gate.assessment import Assessment
from regress_pipeline.gate.evidence import Row
from regress_pipeline.gate.policy import exact
from regress_pipeline.gate.ratios import RatioRule
from regress_pipeline.gate.rules import RowRule
from regress_pipeline.gate.statistics import paired_interval, sign_test, wilson
from regress_pipeline.model.case import Case, by_route
from regress_pipeline.model.diff import Rate, Ratio, RouteShare, Status

THIN = 20
"""Under this many cases, even a perfect score leaves a true rate of 84% possible."""
_BEYOND_CHANCE = 0.15


def lost_and_gained(row: Row) -> tuple[float, float]:
    losses = [pair.loss for pair in row.where(lambda pair: pair.loss).values()]
    return float(sum(loss for loss in losses if loss > 0)), float(-sum(loss for loss in losses if loss < 0))


def rate_of(rule: RowRule, assessment: Assessment) -> Rate:
    row, n = rule.row, len(rule.row.cases)
    losses = [pair.loss for pair in row.changed.values()]
    rate = Rate(
        route=row.route,
        check=row.check,
        tag=rule.tag,
        n=n,
        status="unscored",
        advisory=row.advisory
        or (rule.max_drop is None and rule.min_pass_rate is None and not rule.netted_in),
        netted=rule.netted_in is not None,
        max_drop=rule.max_drop,
        min_pass_rate=rule.min_pass_rate,
        tolerated=None if rule.max_drop is None else floor(exact(rule.max_drop) * n),
        thin=n < THIN,
        regressed=sum(loss > 0 for loss in losses),
        fixed=sum(loss < 0 for loss in losses),
        errored=len(row.errored),
        unscored=len(row.unscored),
    )
    if n:
        baseline, candidate = row.rate("baseline"), row.rate("candidate")
        rate.baseline, rate.candidate = float(baseline), float(candidate)
        rate.baseline_interval, rate.candidate_interval = wilson(rate.baseline, n), wilson(rate.candidate, n)
        rate.difference_interval = paired_interval(*lost_and_gained(row), n)
        rate.below_floor = rule.min_pass_rate is not None and candidate < exact(rule.min_pass_rate)
        rate.status = "error" if rate.errored else _status(rule, rate, baseline - candidate, assessment)
        rate.confirmed = (
            rule.claim is not None and assessment.decision.findings.get(rule.claim) == "confirmed"
        )
    return rate


def _status(rule: RowRule, rate: Rate, drop: Fraction, assessment: Assessment) -> Status:
    if preference := assessment.preferences.get((rule.row.route, rule.row.check)):
        if preference.standing != "not behind":
            return "regressed" if preference.standing == "behind" else "undecided"
        if drop > 0:
            return "noise"
    if rule.claim is not None:
        finding = assessment.decision.findings.get(rule.claim)
        if finding != "cleared":
            return "regressed" if finding else "undecided"
        if rule.claim in assessment.decision.doubts:
            return "undecided"
    if rule.netted_in and drop > 0:
        finding = assessment.decision.findings.get(rule.netted_in)
        finding = None if rule.netted_in in assessment.decision.doubts else finding
        return "noise" if finding == "cleared" else "regressed" if finding else "undecided"
    if not drop:
        return "unchanged"
    # Gains, and drops that do not gate, buy no samples: a sign test tells them from noise.
    moved = (rate.regressed, rate.fixed) if drop > 0 else (rate.fixed, rate.regressed)
    beyond_chance = rule.row.cases.keys() <= assessment.not_resampled or sign_test(*moved) < _BEYOND_CHANCE
    if drop < 0:
        return "improved" if beyond_chance else "noise"
    return (
        "regressed" if rule.claim is None and beyond_chance and drop > exact(rule.max_drop or 0) else "noise"
    )


def ratio_of(rule: RatioRule, assessment: Assessment) -> Ratio:
    row = rule.row
    baseline, candidate = row.rate("baseline"), row.rate("candidate")
    fell = [claim for claim in rule.claims if assessment.decision.findings.get(claim, "cleared") != "cleared"]
    return Ratio(
        route=row.route,
        tag=rule.tag,
        n=len(row.cases),
        baseline=float(baseline),
        candidate=float(candidate),
        ratio=float(candidate / baseline) if baseline else None,
        threshold=float(rule.min_ratio),
        floors_aside=row is not rule.claim.row,
        passed=not fell,
        hidden_by=[f"{row.check} on {row.route}" for row in rule.left_out if fell == [rule.part]],
    )


def route_shares(every_check: Row, cases: Sequence[Case]) -> list[RouteShare]:
    return [
        RouteShare(
            route=route,
            n=len(row.cases),
            baseline=float(row.rate("baseline")),
            candidate=float(row.rate("candidate")),
            errored=len(row.errored),
        )
        for route, own in by_route(cases).items()
        if (row := every_check.only(case.id for case in own)).cases
    ]
