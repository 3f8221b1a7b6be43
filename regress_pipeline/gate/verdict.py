"""An assessment in, a diff with a verdict out."""

import json
from collections.abc import Sequence
from typing import Any

from regress_pipeline.config.schema import Config
from regress_pipeline.errors import plural, some
from regress_pipeline.gate.assessment import Assessment
from regress_pipeline.gate.changes import cases_that, flaky_cases, ruled_changes, ruled_pair, shown_cases
from regress_pipeline.gate.evidence import Row
from regress_pipeline.gate.groups import SMALL_ROUTES
from regress_pipeline.gate.metrics import route_metrics, route_paths, slice_metrics
from regress_pipeline.gate.rates import rate_of, ratio_of, route_shares
from regress_pipeline.gate.referee import referee_use
from regress_pipeline.gate.requirements import broken_checks, verdict_on
from regress_pipeline.gate.unread import unread_parts, unread_routes
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import PREFERENCE, CaseStatus, Diff, Habit, ModelUse
from regress_pipeline.model.reply import SIDES
from regress_pipeline.model.sample import Sample


def diff_of(assessment: Assessment, habits: Sequence[Habit] = ()) -> Diff:
    diff = _described(assessment, [habit.example for habit in habits])
    diff.habits = [habit.model_copy(update={"example": ""}) for habit in habits]
    diff.case_statuses = case_statuses(diff, assessment.cases, assessment.rules.ratios[0].row)
    _add_notes(diff, assessment)
    diff.verdict, diff.reasons = verdict_on(assessment, diff)
    return diff


def _described(assessment: Assessment, examples: list[str]) -> Diff:
    config, cases, sides = assessment.config, assessment.cases, assessment.sides
    rules, findings, samples = assessment.rules, assessment.decision.findings, assessment.samples
    rates = [rate_of(rule, assessment) for rule in rules.rows]
    overall, *slice_ratios = (ratio_of(rule, assessment) for rule in rules.ratios)
    critical = {
        case for c in rules.critical if findings.get(c, "cleared") != "cleared" for case in c.row.cases
    }
    flaky = flaky_cases(assessment.rows, rates, critical)
    rulings = ruled_changes(assessment)
    referee = referee_use(assessment, rulings)
    shown = shown_cases(assessment, flaky, [*rulings, *examples, *(referee.sample if referee else ())])
    changed = [case for case in shown if case.checks]
    # Good models trip a floor now and then or lose on taste, so within its tolerance that is no regression.
    floors = {(row.route, row.check) for row in assessment.rows if row.usual_rate or row.check == PREFERENCE}
    floors -= {
        (rate.route, rate.check)
        for rate in rates
        if rate.status in ("regressed", "undecided") or rate.below_floor
    }
    if (SMALL_ROUTES, PREFERENCE) in assessment.preferences:
        floors = {row for row in floors if row[1] != PREFERENCE}
    for case in changed:
        for change in case.checks:
            change.advisory |= (case.route, change.check) in floors and case.id not in critical
    return Diff(
        verdict="error",
        reasons=[],
        baseline=sides.models["baseline"],
        candidate=sides.models["candidate"],
        baseline_of_record=sides.record,
        report_only=config.gate.report_only,
        rates=[rate for rate in rates if rate.tag is None],
        min_ratio=overall,
        preferences=list(assessment.preferences.values()),
        routes=route_shares(rules.ratios[0].row, cases),
        slices=[rate for rate in rates if rate.tag is not None],
        slice_ratios=slice_ratios,
        regressed_cases=cases_that("regressed", changed),
        fixed_cases=cases_that("fixed", changed),
        flaky_cases=flaky,
        rulings=rulings,
        pairs={c.id: ruled_pair(assessment, c) for c in shown if c.pair and c.id not in rulings},
        critical_cases=sorted(critical),
        unread_routes=unread_routes(assessment.rows),
        unread_parts=unread_parts(assessment),
        referee=referee,
        habit_examples=examples,
        read_only={name: list(route.read_only) for name, route in config.routes.items() if route.read_only},
        metrics=route_metrics(config, assessment.first),
        slice_metrics=slice_metrics(config, cases, assessment.first),
        paths=route_paths(assessment.first),
        errors={side: sum(s.side == side and s.reply.error is not None for s in samples) for side in SIDES},
        models=_model_uses(samples),
        policy=_policy(config),
        cases=changed,
        other_cases=[case for case in shown if not case.checks],
    )


def _add_notes(diff: Diff, assessment: Assessment) -> None:
    cases = assessment.cases
    if same_replies := _same_replies(assessment.samples):
        diff.notes.append("Both sides are the same stored replies: the checks ran, but nothing was compared.")
    if waived := assessment.ruled.accepted & diff.fixed_cases.keys():
        diff.notes.append(
            f"The baseline fails {plural(len(waived), 'accepted case')}. That lowers its rates, but makes "
            "up for no regression. Until `regress promote`, only `min_pass_rate` guards them."
        )
    if broke_down := assessment.incomplete.keys() & diff.fixed_cases.keys():
        diff.remark(
            f"The baseline did not complete its reply to {plural(len(broke_down), 'case')} listed as fixed "
            f"({some(sorted(broke_down))}). That lowers its rates, but makes up for no regression."
        )
    ruled = assessment.ruled
    stopped = {case for case, side, _ in ruled.text_unknown if side == "candidate"}
    reach_text = (c.id for c in cases if c.id in stopped and all(t.has_result for t in c.expect.tools or []))
    if unknown := sorted(reach_text):
        diff.remark(
            f"The final text is unknown for {plural(len(unknown), 'case')} ({some(unknown)}): the tool loop "
            "stopped on a call that has a ruling, but no logged result. The checks on that text are unscored."
        )
    made_up = (s for s in assessment.first if any(c.result_from == "stand-in" for c in s.reply.tool_calls))
    if invented := sorted({sample.case.id for sample in made_up}):
        diff.made_up_results = len(invented)
        diff.notes.append(
            f"In {plural(len(invented), 'case')} ({some(invented)}), a stand-in made up a tool's result, "
            "and the turn is judged by what the model was told. For real results, give the route a "
            "`tool_function`."
        )
    for row in assessment.rows:
        diff.notes.extend(broken_checks(row, assessment.unanswered) if row.advisory else ())
    recorded = sorted({case.route for case in cases} - assessment.sides.both_live)
    if recorded and assessment.config.gate.samples == "auto" and not same_replies:
        diff.remark(
            "Recorded replies cannot be sampled again, so changes could not be confirmed: "
            f"the thresholds alone decide on {some(recorded)}."
        )


def case_statuses(diff: Diff, cases: Sequence[Case], every_check: Row) -> dict[str, CaseStatus]:
    statuses: dict[str, CaseStatus] = {
        c.id: "unchanged" if c.id in every_check.cases else "unscored" for c in cases
    }
    statuses |= dict.fromkeys(every_check.errored, "error")
    statuses |= dict.fromkeys(diff.flaky_cases, "flaky")
    statuses |= dict.fromkeys(diff.fixed_cases, "fixed")
    return statuses | dict.fromkeys(diff.regressed_cases, "regressed")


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


def _model_uses(samples: Sequence[Sample]) -> list[ModelUse]:
    uses: dict[tuple[str, str], ModelUse] = {}
    for sample in samples:
        if (reply := sample.reply).params is not None:
            if (key := (sample.side, sample.case.route)) not in uses:
                uses[key] = ModelUse(side=key[0], route=key[1], params=json.loads(reply.params))
            if reply.answered_by and reply.answered_by not in uses[key].answered_by:
                uses[key].answered_by.append(reply.answered_by)
    return [uses[key] for key in sorted(uses)]


def _same_replies(samples: Sequence[Sample]) -> bool:
    firsts = [sample for sample in samples if sample.reply.error is None and sample.number == 0]
    old, new = (
        {(s.case.id, s.reply.source, s.reply.bought_in) for s in firsts if s.side == side} for side in SIDES
    )
    return bool(old) and old == new
