"""One check on one reply, through the real engine."""

from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.checks.engine import evaluate
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.golden.case import Case
from regress_pipeline.logs.turn import ToolCall
from regress_pipeline.replay.reply import COLUMNS, Reply
from regress_pipeline.storage.tables import build_table

PASSED = ("passed", None)
NOT_APPLICABLE = ("not_applicable", None)


def failed(reason):
    return ("failed", reason)


def call(name, **args):
    return {"name": name, "args": args}


def judge(entry, output="", calls=(), expect=None, **reply):
    case = Case.model_validate({"id": "c", "input": "q", "expect": expect or {}})
    check = parse_check(entry)
    answer = Reply(output, [ToolCall.model_validate(c) for c in calls], **reply)
    row = {"case_id": "c", "route": "default", "side": "candidate", "model": "m", "sample": 0}
    table = build_table([row | answer.as_row()], COLUMNS)
    [result] = evaluate([Assignment(case, check, check.applies(case))], table).to_pylist()
    return result["status"], result["reason"]
