"""Judged checks on given replies, with the judges on a loopback server."""

import asyncio
import json
import re

from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.checks.check import Subject
from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.comparison.project import load_project
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline_tests.projects import write_config

RUBRIC = {"type": "llm-rubric", "value": "Says yes."}


def hear(root, judges, entry, outputs, *, other=None, budget=None, **case):
    """One run's outcomes, and its judged_by."""
    write_config(root, judges=judges)
    project = load_project(root)
    check, asked = parse_check(entry, project), Case.model_validate({"input": "Well?", **case})
    judged_by = Judges(project, Clients(project, budget or Budget()))
    rival = None if other is None else Reply.of(other)
    return asyncio.run(
        judged_by([Subject(asked, check, "candidate", Reply.of(text), rival) for text in outputs])
    ), judged_by


def passes(*arguments, **options):
    return [outcome.passed for outcome in hear(*arguments, **options)[0]]


def blocks(call):
    """Those of a judge's system prompt and of its message."""
    first = (call.body.get("messages") or call.body["input"])[0]
    system = call.body.get("system") or call.body.get("instructions") or first["content"]
    said = f"{system if isinstance(system, str) else system[0].get('text')}\n{call.message}"
    return {name: text for name, _, text in re.findall(r"<(\w+)-(\w+)>\n(.*?)\n</\1-\2>", said, re.S)}


def likes_yes(call):
    return json.dumps({"reason": "as it reads", "pass": blocks(call)["output"].startswith("yes")})
