"""The stage that turns current check results into a diff with a verdict."""

from typing import Any

from regress_pipeline.config.project import Partition, Project
from regress_pipeline.config.schema import Config
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import plural, some
from regress_pipeline.gate import reasons, trust
from regress_pipeline.gate.assessment import Assessment, assess
from regress_pipeline.gate.changes import cases_that, changed_cases, flaky_cases
from regress_pipeline.gate.confirmations import Samples, current_confirmations
from regress_pipeline.gate.metrics import route_metrics, slice_metrics
from regress_pipeline.gate.models import model_uses, same_replies
from regress_pipeline.gate.rates import rate_of, ratio_of
from regress_pipeline.gate.rules import require_known_names
from regress_pipeline.model.diff import Diff, Verdict
from regress_pipeline.model.reply import SIDES
from regress_pipeline.replay.outputs import Sides
from regress_pipeline.storage.tables import stacked


def make_diff(project: Project, partition: Partition, golden: GoldenSet) -> Diff:
    stored = current_confirmations(project, partition, golden)
    require_known_names(project.config, golden.cases)
    outputs = stored.results.outputs
    samples = Samples(
        [stored.every_reply()],
        [stored.every_result()],
        [*outputs.notes, *stored.notes, *stored.results.notes],
    )
    return diff_of(project.config, golden, outputs.sides, samples)


def diff_of(config: Config, golden: GoldenSet, sides: Sides, samples: Samples) -> Diff:
    assessment = assess(config, golden.cases, sides, stacked(samples.replies), stacked(samples.results))
    diff = _judged(config, golden, assessment, sides.record)
    diff.baseline, diff.candidate = sides.models["baseline"], sides.models["candidate"]
    recorded = sorted({c.route for c in golden.cases} - (sides.live["baseline"] & sides.live["candidate"]))
    if recorded and config.gate.samples == "auto" and not same_replies(assessment.replies):
        diff.notes.append(
            "Recorded replies cannot be sampled again, so changes could not be confirmed: "
            f"the thresholds alone decide on {some(recorded)}."
        )
    diff.notes = list(dict.fromkeys([*diff.notes, *golden.notes, *samples.notes]))
    return diff


def _judged(config: Config, golden: GoldenSet, assessment: Assessment, record: str | None) -> Diff:
    rules, findings, replies = assessment.rules, assessment.decision.findings, assessment.replies
    rates = [rate_of(rule, assessment) for rule in rules.rows]
    overall, *slice_ratios = (ratio_of(rule, assessment) for rule in rules.ratios)
    critical = {
        case for c in rules.critical if findings.get(c, "cleared") != "cleared" for case in c.row.cases
    }
    flaky = flaky_cases(assessment.rows, rates, critical)
    cases = changed_cases(assessment.rows, golden.cases, replies, flaky)
    diff = Diff(
        verdict="error",
        reasons=[],
        dataset=golden.version,
        baseline_of_record=record,
        report_only=config.gate.report_only,
        draft=golden.draft,
        rates=[rate for rate in rates if rate.tag is None],
        min_ratio=overall,
        slices=[rate for rate in rates if rate.tag is not None],
        slice_ratios=slice_ratios,
        regressed_cases=cases_that("regressed", cases),
        fixed_cases=cases_that("fixed", cases),
        flaky_cases=flaky,
        critical_cases=sorted(critical),
        metrics=route_metrics(config, assessment.first),
        slice_metrics=slice_metrics(config, golden.cases, assessment.first),
        errors={side: sum(r["side"] == side and r["error"] is not None for r in replies) for side in SIDES},
        models=model_uses(replies),
        policy=_policy(config),
        cases=cases,
    )
    if same_replies(replies):
        diff.notes.append("Both sides are the same stored replies: the checks ran, but nothing was compared.")
    accepted = {case.id for case in golden.cases if case.is_accepted}
    if waived := accepted & diff.fixed_cases.keys():
        diff.notes.append(
            f"The baseline fails {plural(len(waived), 'accepted case')}. That lowers its rates, but makes "
            "up for no regression. Until `regress promote`, only `min_pass_rate` guards them."
        )
    errors = [
        *trust.missing_replies(replies),
        *trust.hopeless_routes(assessment.rows, accepted),
        *reasons.unknown_budgets(diff),
    ]
    unanswered = {reply["case_id"] for reply in replies if reply["error"] is not None}
    for row in assessment.rows:
        (diff.notes if row.advisory else errors).extend(trust.broken_checks(row, unanswered))
    grounds: dict[Verdict, list[str]] = {
        "error": errors,
        "fail": list(reasons.failures(diff)),
        "inconclusive": list(reasons.warnings(config, golden.cases, assessment)),
        "pass": [f"No check regressed beyond its threshold on {plural(overall.n, 'case')}."],
    }
    diff.verdict, diff.reasons = next((verdict, why) for verdict, why in grounds.items() if why)
    return diff


def is_under_policy(diff: Diff, config: Config) -> bool:
    """Whether it was judged by today's thresholds, however it was sampled and whatever it exited with."""
    aside = {"samples": None, "report_only": None}
    return diff.policy | aside == _policy(config) | aside


def _policy(config: Config) -> dict[str, Any]:
    """Each row has the thresholds that held for it, which covers those set on checks."""
    own = config.gate.model_dump(exclude_defaults=True)
    always = config.gate.model_dump(include={"max_drop", "min_ratio", "samples", "report_only"})
    routes = {name: route.gate.model_dump(exclude_defaults=True) for name, route in config.routes.items()}
    return always | own | {"routes": {name: gate for name, gate in routes.items() if gate}}
