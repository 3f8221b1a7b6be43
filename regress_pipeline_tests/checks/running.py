"""Checks on replies, through the real engine."""

import asyncio

import pytest

from regress_pipeline.checks.catalog import InvalidCheck, parse_check
from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.finding import load_findings
from regress_pipeline.model.reply import COLUMNS, Reply
from regress_pipeline.storage.tables import build_table

PASSED = ("passed", None)
NOT_APPLICABLE = ("not_applicable", None)


def failed(reason):
    return ("failed", reason)


def call(name, **args):
    return {"name": name, "args": args}


def judge(entry, output="", calls=(), expect=None, **reply):
    answer = Reply(output, [ToolCall.model_validate(c) for c in calls], **reply)
    return judge_all([(entry, answer)], expect=expect or {})[0]


def judge_all(pairs, **case):
    """The status and reason of each entry on its own reply or text, in one run of the engine."""
    assignments, rows = [], []
    for number, (entry, reply) in enumerate(pairs):
        own = Case.model_validate({"id": f"c{number:05}", "input": "q", **case})
        check = parse_check(entry, variables=own.variables if own.vars else None)
        assignments.append(Assignment(own, check, check.applies(own)))
        row = {"case_id": own.id, "route": "default", "side": "candidate", "model": "m", "sample": 0}
        rows.append(row | (Reply(reply) if isinstance(reply, str) else reply).as_row())
    results = asyncio.run(evaluate(assignments, build_table(rows, COLUMNS))).to_pylist()
    for result in results:
        kinds = [finding.kind for finding in load_findings(result["findings"])]
        assert bool(kinds) == (result["status"] == "failed") and "other" not in kinds, result
    return [(result["status"], result["reason"]) for result in results]


def assert_outcomes(rows, **case):
    """Each row is an entry, a reply, and True, a failure's reason, or a pair of status and reason.

    False stands for a failure with any reason. Each is also run under `not-`.
    """
    negated = [(entry | {"type": f"not-{entry['type']}"}, reply) for entry, reply, _ in rows]
    found = judge_all([row[:2] for row in rows] + negated, **case)
    for row, plain, opposite in zip(rows, found, found[len(rows) :], strict=False):
        wanted = {True: PASSED, False: failed(plain[1])}.get(row[2], row[2])
        assert plain == (failed(wanted) if isinstance(wanted, str) else wanted), row
        assert opposite[0] == {"passed": "failed", "failed": "passed"}.get(plain[0], plain[0]), row


def refusal(entry):
    with pytest.raises(InvalidCheck) as invalid:
        parse_check(entry)
    return str(invalid.value.problems[0])
