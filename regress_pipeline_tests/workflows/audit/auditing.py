"""Small projects, audited without Dagster."""

import json

import yaml

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.datasets.casefile import read_golden
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.workflows.audit.run import run_audit
from regress_pipeline_tests.projects import recorded_project

INERT = {"type": "not-contains", "value": "zebra"}
NOTES = ["The chain came off on a hill.", "A light is out.", "The seat post slips under load.", "It squeaks."]


def call(name, **args):
    return {"name": name, "args": args}


def tool_expectations():
    """Production's side of a tool route. The last is a refusal."""
    calls = [
        [call("day", date="2026-01-05")],
        [call("day", date="2026-02-11"), call("search", words="late fee for bikes")],
        [call("search", words="how to pause a plan")],
        [call("hold", size="small", minutes=5)],
        [call("hold", size="large", minutes=20)],
    ]
    answered = [{"tools": made, "output": "Here is what I found."} for made in calls]
    return [*answered, {"tools": [], "output": "I cannot help with that."}]


def json_expectations():
    documents = [
        {"level": ("low", "high")[n % 2], "bike": {"id": 70 + n}, "note": NOTES[n]} for n in range(4)
    ]
    return [{"json": document, "output": json.dumps(document)} for document in documents]


def project_with(root, expectations, checks, replies=(), **route):
    """Without `replies`, the baseline has none."""
    cases = [{"id": f"c{n}", "input": f"q{n}", "expect": expect} for n, expect in enumerate(expectations)]
    recorded_project(root, replies, replies, cases, routes={"default": {"checks": checks, **route}})


def audit(root, **options):
    path = root / "cases.jsonl"
    run = Run(Inputs(root))
    run.inputs.golden = GoldenSet("v1", path, read_golden(path), "", None, [])
    return run_audit(run, **options)


def entries(found):
    return {entry.kind: entry for entry in found.entries}


def figures(found):
    return {entry.kind: (entry.caught, entry.total) for entry in found.entries}


def paste(root, line):
    """As a user would: the line as it is, under the route's checks."""
    config = yaml.safe_load((root / "regress.yaml").read_text())
    checks = "".join(f"      - {json.dumps(check)}\n" for check in config.pop("routes")["default"]["checks"])
    routes = f"routes:\n  default:\n    checks:\n{checks}      - {line}\n"
    (root / "regress.yaml").write_text(yaml.safe_dump(config) + routes)
