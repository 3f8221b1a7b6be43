"""The cases that regressed or were fixed, each with the two replies that show it best."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from regress_pipeline.gate.evidence import Pair, Row
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import ChangedCase, CheckChange, Rate, ShownReply, Tally
from regress_pipeline.model.finding import load_findings
from regress_pipeline.model.reply import SIDES, Side


def changed_cases(
    rows: Sequence[Row], cases: Sequence[Case], replies: Sequence[dict[str, Any]], flaky: dict[str, list[str]]
) -> list[ChangedCase]:
    changes: dict[str, list[tuple[Row, Pair]]] = defaultdict(list)
    for row in rows:
        for case_id, pair in row.changed.items():
            changes[case_id].append((row, pair))
    by_sample = {(r["case_id"], r["side"], r["sample"]): r for r in replies if r["case_id"] in changes}

    def shown(case_id: str, side: Side) -> ShownReply:
        _, telling = max(changes[case_id], key=lambda change: (not change[0].advisory, change[1].loss))
        should_pass = (side == "baseline") == (telling.loss > 0)
        sample = min(number for number, passed in telling.of(side).items() if passed is should_pass)
        reply = by_sample[case_id, side, sample]
        return ShownReply(sample=sample, output=reply["output"], tool_calls=json.loads(reply["tool_calls"]))

    return [
        ChangedCase(
            id=case.id,
            route=case.route,
            input=case.question,
            history=[message.as_json() for message in case.history],
            tags=case.tags,
            checks=[
                _change(row, pair, row.check in flaky.get(case.id, [])) for row, pair in changes[case.id]
            ],
            baseline=shown(case.id, "baseline"),
            candidate=shown(case.id, "candidate"),
        )
        for case in sorted(cases, key=lambda case: (case.route, case.id))
        if case.id in changes
    ]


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
        findings=[finding for stored in pair.findings.get(first, []) for finding in load_findings(stored)],
    )
