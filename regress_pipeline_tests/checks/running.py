"""Checks on replies, through DuckDB."""

import asyncio

import pytest

from regress_pipeline.checks.catalog import InvalidCheck, parse_check
from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.transcript import Stop, Transcript

PASSED = ("passed", None)
NOT_APPLICABLE = ("not_applicable", None)


def failed(reason):
    return ("failed", reason)


def call(name, **args):
    return {"name": name, "args": args}


def reply_of(
    output="", calls=(), stopped=None, unfinished=None, unreached_round=None, stop="changed", **facts
):
    ended = Stop("unfinished", unfinished) if unfinished else stopped and Stop(stop, stopped, unreached_round)
    return Reply(Transcript.of(output, calls, ended), **facts)


def judge(entry, output="", calls=(), expect=None, **reply):
    answer = reply_of(output, [ToolCall.model_validate(c) for c in calls], **reply)
    return judge_all([(entry, answer)], expect=expect or {})[0]


def judge_all(pairs, **case):
    """The status and reason of each entry on its own reply or text, in one evaluation."""
    assignments, samples = [], []
    for number, (entry, reply) in enumerate(pairs):
        own = Case.model_validate({"id": f"c{number:05}", "input": "q", **case})
        check = parse_check(entry, variables=own.variables if own.vars else None)
        assignments.append(Assignment(own, check, check.applies(own)))
        samples.append(Sample(own, "candidate", 0, "m", Reply.of(reply) if isinstance(reply, str) else reply))
    outcomes = [
        outcome for sample in asyncio.run(evaluate(assignments, samples)) for outcome in sample.outcomes
    ]
    for outcome in outcomes:
        kinds = [finding.kind for finding in outcome.findings]
        assert bool(kinds) == (outcome.status == "failed") and "other" not in kinds, outcome
    return [(outcome.status, outcome.reason) for outcome in outcomes]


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
