"""The cases that a report shows, each with the two replies that show it best."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from regress_pipeline.gate.assessment import Assessment
from regress_pipeline.gate.evidence import Pair, Row
from regress_pipeline.grouping import grouped
from regress_pipeline.model.answers import production_answer
from regress_pipeline.model.attachments import replaced
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import Attachment
from regress_pipeline.model.diff import (
    CaseError,
    ChangedCase,
    CheckChange,
    Rate,
    RuledChange,
    ShownReply,
    Tally,
)
from regress_pipeline.model.pairs import JudgedPair
from regress_pipeline.model.reference import reference_of
from regress_pipeline.model.reply import SIDES, Reply, Side
from regress_pipeline.model.rulings import REFEREE, SheetKey, production_key
from regress_pipeline.model.sample import Sample

_Results = list[tuple[Row, Pair]]
"""Those of one case."""


def shown_cases(
    assessment: Assessment, flaky: dict[str, list[str]], others: Collection[str]
) -> list[ChangedCase]:
    """Those that moved, errored, are flaky or were ruled on, and `others`. The first have `checks`."""
    pairs = assessment.pairs
    wanted = {*flaky, *others, *(case for case in pairs if pairs[case].persons_result(assessment.people))}
    for row in assessment.rows:
        wanted.update(row.where(lambda pair: pair.errored or pair.loss))
    results = grouped(
        (case, (row, row.cases[case])) for row in assessment.rows for case in row.cases.keys() & wanted
    )
    samples = grouped((sample.case.id, sample) for sample in assessment.samples if sample.case.id in wanted)
    return [
        _shown_case(case, results[case.id], samples[case.id], flaky.get(case.id, []), pairs.get(case.id))
        for case in sorted((c for c in assessment.cases if c.id in wanted), key=lambda c: (c.route, c.id))
    ]


def ruled_changes(assessment: Assessment) -> dict[str, RuledChange]:
    """Of each case, the candidate's first changed answer that the baseline does not give too."""
    rulings, own = assessment.ruled.rulings, defaultdict(list)
    for sample in sorted((s for s in assessment.samples if s.draw in rulings), key=lambda s: s.draw):
        before = rulings.get((sample.case.id, "baseline", 0))
        if sample.side == "candidate" and not (before and before[:2] == rulings[sample.draw][:2]):
            own[sample.case.id].append(sample)
    changes = {}
    for case_id, (first, *_) in own.items():
        ruling, difference = rulings[first.draw], _difference(first)
        alike = dict.fromkeys(rulings[s.draw].answer for s in own[case_id] if _difference(s) == difference)
        by_referee = ruling.kind is not None and ruling.person is None
        changes[case_id] = change = RuledChange(
            route=first.case.route,
            answer=ruling.answer,
            difference=difference,
            ruling=ruling.kind,
            by=REFEREE if by_referee else ruling.person,
            by_referee=by_referee,
            reason=ruling.reason,
            unruled=ruling.unruled,
            sheet_key=str(SheetKey(list(alike), production_key(first.case))),
            reply=ShownReply.of(first.reply, first.number),
            tools=[tool.name for tool in first.case.offered(assessment.config.route(first.case.route))],
        )
        for outcome in first.differences:
            change.findings.setdefault(outcome.check, []).extend(outcome.findings)
    return changes


def ruled_pair(assessment: Assessment, case: ChangedCase) -> RuledChange:
    pair = assessment.pairs[case.id]
    why = next((c.candidate.reason for c in case.checks if c.candidate.reason), "the wording differs")
    change = RuledChange(route=case.route, answer=pair.key, difference=why, ruling=pair.ruling)
    change.sheet_key = str(SheetKey([pair.key], ""))
    if found := pair.persons_result(assessment.people):
        result, given = found
        change.ruling = "better" if result == "win" else "worse" if result == "loss" else given.ruling
        change.by, change.reason = given.author, given.reason
    elif pair.ruling:
        change.by, change.by_referee = REFEREE, True
    return change


def _difference(sample: Sample) -> str:
    return "; ".join(dict.fromkeys(outcome.reason for outcome in sample.differences if outcome.reason))


def flaky_cases(rows: Sequence[Row], rates: Sequence[Rate], critical: set[str]) -> dict[str, list[str]]:
    """The checks on which a case's samples disagree, unless the candidate alone wavers and that counted."""
    failing = {(rate.route, rate.check) for rate in rates if rate.status == "regressed"}
    flaky = defaultdict(list)
    for row in rows:
        for case, pair in row.where(lambda pair: any(map(pair.is_mixed, SIDES))).items():
            counted = (row.route, row.check) in failing and pair.loss > 0
            if case not in critical and (pair.is_mixed("baseline") or not counted):
                flaky[case].append(row.check)
    return dict(sorted(flaky.items()))


def cases_that(change: str, cases: Sequence[ChangedCase]) -> dict[str, list[str]]:
    """The gating checks on which each case `regressed`, or was `fixed`."""
    named = {
        case.id: [c.check for c in case.checks if c.change == change and not c.advisory] for case in cases
    }
    return {case_id: checks for case_id, checks in named.items() if checks}


def _shown_case(
    case: Case, results: _Results, samples: list[Sample], flaky: list[str], judged: JudgedPair | None
) -> ChangedCase:
    replies = {(sample.side, sample.number): sample.reply for sample in samples}
    moved = [(row, pair) for row, pair in results if pair.loss and not pair.errored]

    def shown(side: Side) -> ShownReply:
        own = sorted(sample for whose, sample in replies if whose == side)
        if moved:
            _, telling = max(moved, key=lambda change: (not change[0].advisory, change[1].loss))
            should_pass = (side == "baseline") == (telling.loss > 0)
            own = sorted(number for number, passed in telling.of(side).items() if passed is should_pass)
        else:  # A sample that errored or failed tells more than one that passed.
            own.sort(key=lambda number: all(pair.of(side).get(number, True) for _, pair in results))
        return ShownReply.of(replies[side, own[0]], own[0]) if own else ShownReply.of(Reply())

    return ChangedCase(
        id=case.id,
        route=case.route,
        input=case.question,
        input_attachments=case.input_attachments,
        history=replaced([message.as_json() for message in case.history], _without_data),
        tags=case.tags,
        checks=[_change(row, pair, row.check in flaky) for row, pair in moved],
        baseline=shown("baseline"),
        candidate=shown("candidate"),
        production=_shown_reference(case),
        accepted=reference_of(case).is_replaced,
        can_accept=_can_accept(results),
        errors=_errors(results, replies),
        pair=judged.key if judged else None,
    )


def _shown_reference(case: Case) -> ShownReply | None:
    """Its calls stand as the case has them, with their results."""
    expected = production_answer(case)
    if not expected.output and case.expect.tools is None:
        return None
    calls = [call.as_json() for call in expected.tool_calls]
    return ShownReply.of(Reply(expected)).model_copy(update={"tool_calls": calls})


def _can_accept(results: _Results) -> bool:
    """As `regress accept` would find, short of checking the rewritten case. In doubt, it cannot."""
    gating = [(row, pair) for row, pair in results if not row.advisory]
    if any(pair.errored for _, pair in gating) or not any(pair.loss > 0 for _, pair in gating):
        return False
    samples = {number for _, pair in gating for number in pair.candidate}
    ways = {n: tuple(p.reasons.get(("candidate", n)) for _, p in results) for n in sorted(samples)}
    counts = Counter(ways.values())
    sample = max(ways, key=lambda number: (counts[ways[number]], any(ways[number])))
    mended = False
    for row, pair in gating:
        if pair.candidate.get(sample) is False:
            kinds = {finding.kind for finding in pair.findings.get(("candidate", sample), [])}
            if row.compares and kinds.isdisjoint({"ruled-wrong", "broken-arguments", "no-json", "unparsed"}):
                mended = True
            elif pair.passes("baseline"):
                return False
    return mended


def _errors(results: _Results, replies: dict[tuple[Side, int], Reply]) -> list[CaseError]:
    found = [(side, None, reply.error) for (side, _), reply in sorted(replies.items()) if reply.error]
    unchecked = [
        (side, row.check, pair.reasons.get((side, sample), "it gave no result"))
        for row, pair in results
        for side in SIDES
        for sample, passed in pair.of(side).items()
        if passed is None and not replies[side, sample].error
    ]
    distinct = dict.fromkeys([*found, *unchecked])
    return [CaseError(side=side, check=check, message=message) for side, check, message in distinct]


def _without_data(attachment: Attachment) -> dict[str, Any] | None:
    """A report refers to attachments, and holds none."""
    is_held = attachment.url.startswith("data:")
    return {"type": "text", "text": f"[{attachment.kind}, held in the dataset]"} if is_held else None


def _change(row: Row, pair: Pair, flaky: bool) -> CheckChange:
    return CheckChange(
        check=row.check,
        change="regressed" if pair.loss > 0 else "fixed",
        advisory=row.advisory,
        flaky=flaky,
        baseline=_tally(pair, "baseline"),
        candidate=_tally(pair, "candidate"),
    )


def _tally(pair: Pair, side: Side) -> Tally:
    first = next((sample for sample in pair.reasons if sample[0] == side), (side, 0))
    return Tally(
        passed=pair.passes(side),
        samples=len(pair.of(side)),
        reason=pair.reasons.get(first),
        findings=pair.findings.get(first, []),
    )
