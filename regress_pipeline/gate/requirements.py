"""What a pass requires.

A pass means that the candidate, as it is now, answered the cases and was no worse than a working baseline.
`REQUIREMENTS` has each part of that. A function gives the ways in which its part was not established, each
with the cause and the next step. That the results are current is settled earlier, by their stamps.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from regress_pipeline.config.schema import Config
from regress_pipeline.errors import plural, some
from regress_pipeline.gate.assessment import Assessment
from regress_pipeline.gate.evidence import Row
from regress_pipeline.gate.policy import exact, route_setting
from regress_pipeline.gate.rates import lost_and_gained
from regress_pipeline.gate.referee import doubts_on_the_referee, missing_rulings
from regress_pipeline.gate.statistics import cases_to_prove, paired_interval
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import HAS_TEXT, by_route
from regress_pipeline.model.diff import COMPLETED, TOOL_OFFERED, WORDS, Diff
from regress_pipeline.model.model_names import is_dated, resolves_to
from regress_pipeline.model.reply import SIDES
from regress_pipeline.model.run import Verdict
from regress_pipeline.model.sample import Sample

_MOST_CAUSES = 5
_MOST_WITHOUT_A_BASELINE = 0.1
"""Of a route's cases. Every model is cut short or refuses now and then, so a few must not stop a run."""


class Evidence:
    def __init__(self, assessment: Assessment, diff: Diff) -> None:
        """The diff has its rates and cases, but no verdict yet."""
        self.assessment, self.diff = assessment, diff
        self.config, self.sides = assessment.config, assessment.sides
        self.routes = {route: [case.id for case in own] for route, own in by_route(assessment.cases).items()}
        self.own_rows = [row for row in assessment.rows if not row.advisory and row.check != COMPLETED]
        """The gating rows but `completed`, which says nothing of what a reply holds."""
        self.scored = {case for row in self.own_rows for case in row.cases}.union(
            *(row.unscored for row in self.own_rows if row.is_preference and row.cases)
        )
        """A preference speaks for the cases that it had no need to judge, too."""


def verdict_on(assessment: Assessment, diff: Diff) -> tuple[Verdict, list[str]]:
    evidence = Evidence(assessment, diff)
    for verdict, requirements in REQUIREMENTS.items():
        if unmet := [reason for requirement in requirements for reason in requirement(evidence)]:
            return verdict, unmet
    return "pass", [f"No check regressed beyond its threshold on {plural(len(evidence.scored), 'case')}."]


def _every_reply_arrived(evidence: Evidence) -> Iterator[str]:
    return missing_replies(evidence.assessment.samples)


def missing_replies(samples: Sequence[Sample]) -> Iterator[str]:
    causes = grouped((sample.reply.error, sample) for sample in samples if sample.reply.error is not None)
    commonest = sorted(causes.items(), key=lambda item: -len(item[1]))
    for cause, failed in commonest[:_MOST_CAUSES]:
        models, ids = sorted({s.model for s in failed}), sorted({s.case.id for s in failed})
        yield f"{' and '.join(models)} gave no reply to {plural(len(ids), 'case')} ({some(ids, 3)}): {cause}"
    if left_out := len(commonest[_MOST_CAUSES:]):
        yield f"Replies are missing for {plural(left_out, 'more cause')}: see the `error` column."


def _the_candidate_itself_answered(evidence: Evidence) -> Iterator[str]:
    sides, answered_by = evidence.sides, {(u.side, u.route): u.answered_by for u in evidence.diff.models}
    routes = defaultdict(list)
    for route, (asked, *expected) in sides.model_ids["candidate"].items():
        old = sides.model_ids["baseline"].get(route, [""])[0]
        for name in answered_by.get(("candidate", route), []) if asked != old else ():
            # Some servers give one made-up name whatever they run, so a shared name must be a real one.
            is_old = resolves_to(old, name) or (
                is_dated(name) and name in answered_by.get(("baseline", route), [])
            )
            if is_old and not resolves_to(asked, name) and name not in expected:
                routes[asked, name].append(route)
    for (asked, name), where in routes.items():
        yield (
            f"Requests for {asked} on {some(sorted(where))} were answered by {name}, the baseline's "
            "model, so the candidate was not tested. Mend the gateway, and run with --refresh. If you expect "
            f"that name, list it under models.{sides.models['candidate']}.answers_as."
        )


def _every_check_ran(evidence: Evidence) -> Iterator[str]:
    for row in evidence.assessment.rows:
        yield from () if row.advisory else broken_checks(row, evidence.assessment.unanswered)


def broken_checks(row: Row, unanswered: set[str]) -> Iterator[str]:
    """Errors of the check itself, on cases that both models did answer."""
    broken = {case: pair for case, pair in row.errored.items() if case not in unanswered}
    if broken:
        pair = next(iter(broken.values()))
        what = f"Check {row.check} on {row.route} could not run"
        what = f"On {row.route}, the referee gave no ruling" if row.check == WORDS else what
        cause = next(
            (why for (side, n), why in pair.reasons.items() if pair.of(side)[n] is None), "no result"
        )
        yield (f"{what} on {plural(len(broken), 'case')} ({some(list(broken))}): {cause}")


def _the_baseline_works_on_every_route(evidence: Evidence) -> Iterator[str]:
    accepted = evidence.assessment.ruled.accepted | evidence.assessment.ruled.wrong_in_production
    outcomes: dict[str, set[bool | None]] = defaultdict(set)
    for row in evidence.own_rows:
        if row.is_preference or row.check == WORDS:  # Two replies that are alike pass these, however bad.
            continue
        pairs = {pair for case, pair in row.cases.items() if case not in accepted}
        outcomes[row.route].update(passed for pair in pairs for passed in pair.baseline.values())
    incomplete, scored = evidence.assessment.incomplete, evidence.scored
    for route, cases in evidence.routes.items():
        if incomplete.keys() >= set(cases):
            yield f"The baseline completed no reply on route {route!r}. {_mend_the_baseline(evidence, cases)}"
        elif scored.isdisjoint(cases):
            yield f"No case of route {route!r} could be scored. {_UNSCORED}"
        elif outcomes[route] == {False}:
            yield (
                f"The baseline fails every check on every case of route {route!r}, so no candidate could "
                "do worse. Mend the route's checks, or its prompt."
            )


_UNTIMED = "Replies from a batch have no latency. Run with --refresh --no-batch"


def _every_budget_was_measured(evidence: Evidence) -> Iterator[str]:
    for metric in evidence.diff.metrics + evidence.diff.slice_metrics:
        if metric.budget == "unknown":
            fix = "Give the model a `price`" if metric.metric == "cost_usd" else _UNTIMED
            yield (
                f"{metric.metric} on {metric.place} has a budget, but is unknown. "
                f"{fix}, add the figure to its recorded replies, or remove the budget."
            )


def _no_rate_fell(evidence: Evidence) -> Iterator[str]:
    diff = evidence.diff
    gating = [rate for rate in diff.rates + diff.slices if not rate.advisory]
    preferences = evidence.assessment.preferences
    for found in preferences.values():
        if found.standing == "behind" and not found.advisory:
            yield (
                f"The candidate is behind on {found.route}/{found.check}: it won "
                f"{plural(found.wins, 'case')} and lost {found.losses:,}."
            )
    by_rate = [rate for rate in gating if (rate.route, rate.check) not in preferences]
    if dropped := [
        f"{r.place}/{r.check}" for r in by_rate if r.status == "regressed" and r.max_drop is not None
    ]:
        yield f"{plural(len(dropped), 'check')} dropped by more than max_drop: {some(dropped)}."
    if low := [f"{r.place}/{r.check} at {r.candidate:.1%}" for r in gating if r.below_floor]:
        yield f"{plural(len(low), 'check')} fell short of min_pass_rate: {some(low)}."
    if diff.critical_cases:
        yield f"{plural(len(diff.critical_cases), 'critical case')} regressed: {some(diff.critical_cases)}."
    for ratio in filter(None, [diff.min_ratio, *diff.slice_ratios]):
        cases = f"Cases{f' of {ratio.place}' if ratio.tag else ''} that pass every check"
        if ratio.hidden_by:
            yield (
                f"{cases} but {some(ratio.hidden_by)} fell below min_ratio {ratio.threshold:g} of the "
                "baseline's. A check that the baseline fails makes up for no loss on the others."
            )
        elif not ratio.passed and ratio.candidate < ratio.threshold * ratio.baseline:
            yield (
                f"{cases} fell from {ratio.baseline:.1%} to {ratio.candidate:.1%}, "
                f"below min_ratio {ratio.threshold:g} of that."
            )
        elif not ratio.passed:
            yield (
                f"{cases}: more were lost than min_ratio {ratio.threshold:g} allows. Gains on accepted "
                "cases, or where the baseline did not complete, make up for none."
            )


def _no_group_got_worse(evidence: Evidence) -> Iterator[str]:
    """Where its whole route failed, a group says nothing new."""
    assessment = evidence.assessment
    failed = {rate.route for rate in evidence.diff.rates if rate.status == "regressed" and not rate.advisory}
    for claim in assessment.rules.groups:
        row = claim.row
        if assessment.decision.findings.get(claim, "cleared") == "cleared" or row.route in failed:
            continue
        if claim.is_behaviour:
            yield (
                f"On {row.route}, where production {row.check}, the candidate {_moved(row)}. "
                "Gains on other cases do not make up for that."
            )
        elif not failed:
            yield f"On {row.route}, the candidate {_moved(row)} ({row.check})."


def _no_loss_could_be_more_than_churn(evidence: Evidence) -> Iterator[str]:
    doubts = evidence.assessment.decision.doubts
    for claim in [claim for claim in doubts if not claim.pooled] or doubts:  # A ratio would repeat its rows.
        yield (
            f"On {claim.row.route}, the candidate {_moved(claim.row)} ({claim.row.check}). That is more than "
            f"is allowed, but two equal models could differ as much. "
            f"About {plural(doubts[claim], 'more case')} would settle it."
        )


def _moved(row: Row) -> str:
    losses = [pair.loss for pair in row.changed.values()]
    broke, fixed = (sum(2 * sign * loss >= 1 for loss in losses) for sign in (1, -1))
    return f"broke {broke:,} and fixed {fixed:,} of {plural(len(row.cases), 'case')}"


def _the_referee_answered(evidence: Evidence) -> Iterator[str]:
    return missing_rulings(evidence.assessment)


def _the_referee_can_tell(evidence: Evidence) -> Iterator[str]:
    return doubts_on_the_referee(evidence.assessment)


def _every_budget_was_kept(evidence: Evidence) -> Iterator[str]:
    diff = evidence.diff
    for metric in diff.metrics + diff.slice_metrics:
        if metric.budget == "exceeded":
            remedy = "retimes the candidate only" if diff.baseline_of_record else "times them together"
            apart = f" The two sides were timed in different runs: --refresh {remedy}."
            yield (
                f"{metric.metric} on {metric.place} is {metric.candidate:.6g}, over its budget of "
                f"{metric.limit:.6g}.{apart * metric.measured_apart}"
            )


def _every_sample_was_taken(evidence: Evidence) -> Iterator[str]:
    if missing := evidence.assessment.missing:
        yield f"This policy needs {plural(len(missing), 'more sample')}. Run `regress compare`."
    for found in evidence.diff.preferences:
        if found.standing == "open" and not found.advisory:
            yield f"{found.route}/{found.check} needs more of its cases judged. Run `regress compare`."


def _every_critical_case_was_settled(evidence: Evidence) -> Iterator[str]:
    if unsettled := sorted(evidence.assessment.decision.unsettled):
        more = (
            "Run `regress promote --saved` for more." if evidence.sides.record else "Make those cases steady."
        )
        yield (
            f"{plural(len(unsettled), 'critical case')} now often failed ({some(unsettled)}), but the "
            f"baseline has too few samples to confirm that it did better. {more}"
        )


def _every_excused_loop_was_played_on(evidence: Evidence) -> Iterator[str]:
    ruled, waiting = evidence.assessment.ruled, set()
    for sample in ruled.samples:
        is_excused = sample.ruling and sample.ruling.kind == "same" and sample.side == "candidate"
        if is_excused and sample.transcript.stopped_at("resumable"):
            has_more = len(sample.case.expect.tools or []) > len(sample.reply.tool_calls)
            waiting |= {sample.case.id} if has_more or sample.draw in ruled.text_unknown else set()
    if waiting:
        yield (
            f"The tool loop of {plural(len(waiting), 'case')} ({some(sorted(waiting))}) stopped on a "
            "call that is now ruled `same`. Run `regress compare` to play it to its end."
        )


def _the_candidate_escaped_no_check(evidence: Evidence) -> Iterator[str]:
    """A further look-up is allowed, but the log has no result for it, so nothing after it is seen."""
    stopped = [sample for sample in evidence.assessment.samples if sample.transcript.stopped_at("look-up")]
    looked = {side: {sample.case.id for sample in stopped if sample.side == side} for side in SIDES}
    for row in evidence.own_rows:
        escaped = sorted((looked["candidate"] - looked["baseline"]).intersection(row.unscored))
        if len(escaped) > _allowed(evidence.config, row.route, len(row.cases) + len(row.unscored)):
            yield (
                f"Check {row.check} on {row.route} could not score the candidate on "
                f"{plural(len(escaped), 'case')} ({some(escaped)}), as it made a further look-up that has no "
                "logged result. Add that call to the cases, with its `result`."
            )


def _allowed(config: Config, route: str, cases: int) -> Fraction:
    return exact(route_setting(config, route, "max_drop")) * cases


_UNSCORED = (
    "A tool loop stopped before its final text, as the case has no result for a call. "
    "Add the `result`, or a check on the calls such as `tool-args`."
)


def _the_cases_were_compared(evidence: Evidence) -> Iterator[str]:
    """A case says nothing if no check scored it, or if the candidate fails where the baseline broke down."""
    config, assessment, scored = evidence.config, evidence.assessment, evidence.scored
    overall = assessment.rules.ratios[0].row.cases
    critical, ever_incomplete = assessment.critical, _ever_incomplete(evidence)
    for route, cases in evidence.routes.items():
        unscored = [case for case in cases if case not in scored]
        if len(unscored) > _allowed(config, route, len(cases)) or critical.intersection(unscored):
            which = f"{plural(len(unscored), 'case')} of {route} ({some(unscored)})"
            yield f"No check scored {which}. {_UNSCORED}"
        broke_down = (case for case in cases if case in ever_incomplete and case in overall)
        blind = [case for case in broke_down if not overall[case].passes("candidate")]
        fell = (case for case in critical.intersection(blind) if overall[case].passes("baseline"))
        if len(blind) > max(1, _MOST_WITHOUT_A_BASELINE * len(cases)) or any(fell):
            yield (
                f"The candidate fails {plural(len(blind), 'case')} of {route} on which the baseline did not "
                f"complete ({some(blind)}), so it may be worse there. {_mend_the_baseline(evidence, blind)}"
            )


def _something_could_have_failed(evidence: Evidence) -> Iterator[str]:
    """The built-in rows that stand in for a lacking check are passed by any text."""
    stand_ins = {HAS_TEXT["name"], TOOL_OFFERED}
    checked = {case for row in evidence.own_rows if row.check not in stand_ins for case in row.cases}
    bare = {case for row in evidence.own_rows if row.check in stand_ins for case in row.cases} - checked
    for route, cases in evidence.routes.items():
        if 2 * len(unchecked := [case for case in cases if case in bare]) >= len(cases):
            yield (
                f"Any text passes {plural(len(unchecked), 'case')} of {route} ({some(unchecked)}), which "
                "were imported with no assertion, or have no answer to compare with. Add a check to the "
                "route or to those cases, or name a `referee`."
            )


def _an_edit_reached_one_side_only(evidence: Evidence) -> Iterator[str]:
    if routes := evidence.sides.shared_edits:
        yield (
            f"The prompt of {some(routes)} is not the one in the logs, and the same model got it on both "
            "sides, so the edit has not been tested. Undo it, run "
            f"`regress promote {evidence.sides.models['baseline']}`, and make it again. Or move it to the "
            "`routes` of a second entry under `models`, and compare that."
        )


def _there_are_enough_cases(evidence: Evidence) -> Iterator[str]:
    config = evidence.config
    for route in sorted({*evidence.routes, *config.routes}):
        size, fewest = len(evidence.routes.get(route, ())), route_setting(config, route, "min_cases") or 0
        if size < fewest:
            yield (
                f"Route {route} has {plural(size, 'case')}, and min_cases is {fewest}. "
                f"Add {fewest - size:,} more."
            )
        if route_setting(config, route, "prove"):
            yield from _unproven(route, evidence.assessment)


def _unproven(route: str, assessment: Assessment) -> Iterator[str]:
    for rule in assessment.rules.rows:
        if (
            rule.row.route == route
            and (rule.claim or (rule.row.is_preference and rule.row.cases and not rule.row.advisory))
            and rule.max_drop is not None
        ):
            evidence = (*lost_and_gained(rule.row), len(rule.row.cases))
            if (worst := -paired_interval(*evidence)[0]) > rule.max_drop:
                more = cases_to_prove(*evidence, rule.max_drop)
                settle = f"About {plural(more, 'more case')}" if more else "No number of cases"
                yield (
                    f"{route}{f' [{rule.tag}]' if rule.tag else ''}/{rule.row.check} could have dropped by "
                    f"{worst:.1%}, and max_drop is {rule.max_drop:.1%}. {settle} "
                    "like these would rule that out."
                )


def _the_requests_were_sent_as_they_are(evidence: Evidence) -> Iterator[str]:
    """A model that had to be adapted refuses what the app sends today, so it cannot just be swapped in."""
    sides = evidence.sides
    for side, adapted in sides.adapted.items():
        who = f"{sides.models[side]} was adapted: it {'; '.join(adapted.changes)}."
        if side == "candidate":
            yield f"{who} Your app would break with it, until it makes the same changes."
        else:
            yield f"{who} That is the baseline, so it may not have answered as production does."
    if edits := {key: value for adapted in sides.adapted.values() for key, value in adapted.edits.items()}:
        from regress_pipeline.formats.yaml_writing import yaml_line  # It is slow to import.

        yield "To test it that way, edit regress.yaml as follows and compare again, which buys nothing."
        for (*place, key), value in edits.items():
            yield f"Under {'.'.join(place)}, set `{yaml_line(key)}: {yaml_line(value)}`."
    elif sides.adapted:
        yield "Make those changes in regress.yaml, and promote the baseline again."


def _ever_incomplete(evidence: Evidence) -> dict[str, str]:
    """By case, why the baseline did not complete a sample. A further one that broke down clears a drop."""
    rows = (row for row in evidence.assessment.rows if row.check == COMPLETED)
    return {
        case: pair.reasons.get(("baseline", sample), "")
        for row in rows
        for case, pair in row.where(lambda pair: False in pair.baseline.values()).items()
        for sample, passed in pair.baseline.items()
        if passed is False
    }


def _mend_the_baseline(evidence: Evidence, cases: Sequence[str]) -> str:
    causes = _ever_incomplete(evidence)
    ((cause, _),) = Counter(causes[case] for case in cases).most_common(1)
    again = "promote it again" if evidence.sides.record else "run with --refresh"
    return f"Most often: {cause}. Mend its settings or its endpoint, and {again}."


REQUIREMENTS: dict[Verdict, list[Callable[[Evidence], Iterator[str]]]] = {
    "error": [
        _every_reply_arrived,
        _the_candidate_itself_answered,
        _the_baseline_works_on_every_route,
        _every_budget_was_measured,
        _every_check_ran,
        _the_referee_answered,
    ],
    "fail": [_no_rate_fell, _no_group_got_worse, _every_budget_was_kept],
    "inconclusive": [
        _an_edit_reached_one_side_only,
        _every_sample_was_taken,
        _every_critical_case_was_settled,
        _the_referee_can_tell,
        _no_loss_could_be_more_than_churn,
        _every_excused_loop_was_played_on,
        _the_cases_were_compared,
        _the_candidate_escaped_no_check,
        _something_could_have_failed,
        _there_are_enough_cases,
        _the_requests_were_sent_as_they_are,
    ],
}
"""By the verdict that a run gets for want of them. The first verdict that has a reason stands."""
