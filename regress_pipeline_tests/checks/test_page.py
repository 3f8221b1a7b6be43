"""docs/checks.md against the catalogue."""

import re

import yaml

from regress_pipeline.checks.catalog import check_types
from regress_pipeline.checks.suite import route_checks
from regress_pipeline.comparison.project import open_project
from regress_pipeline_tests.checks.running import PASSED, failed, judge_all
from regress_pipeline_tests.projects import REPOSITORY, recorded_project

PAGE = (REPOSITORY / "docs" / "checks.md").read_text(encoding="utf-8")
EXAMPLES = [yaml.safe_load(example) for example in re.findall(r"^\| `(\{type: .*?\})` \|", PAGE, re.M)]


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.S)[1]


def test_every_type_has_an_example():
    assert {example["type"] for example in EXAMPLES} == set(check_types())


def test_every_example_loads_also_under_not(tmp_path):
    negated = [example | {"type": f"not-{example['type']}"} for example in EXAMPLES]
    routes = yaml.safe_load(block("yaml"))["routes"] | {"default": {"checks": EXAMPLES + negated}}
    judges = {"default": {"provider": "openai", "model": "gpt-4o-2024-08-06"}}
    recorded_project(tmp_path, ["a"], ["a"], routes=routes, judges=judges)
    (tmp_path / "my_checks.py").write_text(block("python"))

    loaded = route_checks(open_project(tmp_path))["default"]
    assert [check.type for check in loaded] == [example["type"] for example in EXAMPLES + negated]


def test_the_example_function_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_checks.py").write_text(block("python"))
    [check] = [example for example in EXAMPLES if example["type"] == "python"]
    assert judge_all([(check, "a"), (check, "a" * 201)]) == [PASSED, failed("201 characters")]
