"""Judged checks on given replies, with the judges on a loopback server."""

import json
import re

from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.checks.check import Subject
from regress_pipeline.checks.judging.panel import Panel
from regress_pipeline.golden.case import Case
from regress_pipeline.loading import load_project
from regress_pipeline.replay.meter import Meter
from regress_pipeline.replay.reply import Reply
from regress_pipeline_tests.projects import write_config

RUBRIC = {"type": "llm-rubric", "value": "Says yes."}


def hear(root, judges, entry, outputs, *, other=None, meter=None, **case):
    """One run's outcomes, and its panel."""
    write_config(root, judges=judges)
    project = load_project(root)
    check, asked = parse_check(entry, project), Case.model_validate({"input": "Well?", **case})
    panel = Panel(project, meter or Meter())
    rival = None if other is None else Reply(other)
    return panel([Subject(asked, check, "candidate", 0, Reply(text), rival) for text in outputs]), panel


def passes(*arguments, **options):
    return [outcome.passed for outcome in hear(*arguments, **options)[0]]


def blocks(call):
    return {name: text for name, _, text in re.findall(r"<(\w+)-(\w+)>\n(.*?)\n</\1-\2>", call.message, re.S)}


def likes_yes(call):
    return json.dumps({"reason": "as it reads", "pass": blocks(call)["output"].startswith("yes")})
