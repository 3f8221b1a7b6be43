"""What every check type gets from the evaluation: `not-`, `field`, sets and variables."""

import asyncio

import pytest

from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.suite import Assignment, route_checks
from regress_pipeline.comparison.project import open_project
from regress_pipeline.errors import RegressError
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.templates import render
from regress_pipeline_tests.checks.running import NOT_APPLICABLE, PASSED, call, failed, judge
from regress_pipeline_tests.projects import live_project, recorded_project

JSON, SHORT = {"type": "is-json"}, {"type": "word-count", "value": {"max": 1}}


def test_not_inverts_a_verdict_but_no_error_or_missing_field():
    assert judge({"type": "not-equals", "value": "a"}, "b") == PASSED
    assert judge({"type": "not-equals", "value": "a"}, "a") == failed("passes equals 'a', and must not")
    assert judge({"type": "not-equals"}, "a")[0] == "errored"
    assert judge({"type": "not-is-json"}, error="down") == ("errored", "down")
    assert judge(SHORT | {"type": "not-word-count", "field": "a"}, "{}") == failed("a: absent")


def test_a_set_passes_when_the_weighted_share_reaches_its_threshold():
    members = [JSON | {"weight": 0.7}, SHORT | {"weight": 0.3}, {"type": "tool-set"}]
    assert judge({"type": "assert-set", "assert": members, "threshold": 0.7}, "[1, 2]") == PASSED
    assert judge({"type": "assert-set", "assert": members}, "[1, 2]") == failed(
        "word-count: 2 words, at most 1 allowed"
    )
    assert judge({"type": "assert-set", "assert": members, "threshold": 0.5}, "word") == failed(
        "scored 0.3, below 0.5; is-json: not JSON: Expecting value at character 1"
    )
    assert judge({"type": "assert-set", "assert": members[2:]}, "x") == NOT_APPLICABLE


def test_sets_nest_and_keep_errors():
    either = {"type": "assert-set", "assert": [JSON, SHORT], "threshold": 0.5}
    assert judge({"type": "assert-set", "assert": [either, {"type": "not-is-json"}]}, "word") == PASSED
    assert judge(either | {"assert": [JSON, {"type": "equals"}]}, "1")[0] == "errored"


def test_a_value_uses_the_cases_variables_and_they_stay_text(tmp_path, regress):
    cases = [{"id": "c0", "vars": {"expected": "{{x}}"}}, {"id": "c1", "input": "q", "expected": "Oslo"}]
    routes = {"default": {"checks": [{"type": "equals", "value": "{{ expected }}!"}]}}
    recorded_project(tmp_path, ["{{x}}!", "Oslo!"], ["{{x}}!", "Bern!"], cases, routes=routes)
    assert regress("compare", "--json").diff["regressed_cases"] == {"c1": ["equals"]}

    routes = {"default": {"checks": [{"type": "not-equals", "value": "{{expcted}}"}]}}
    recorded_project(tmp_path, ["a", "a"], ["a", "a"], cases, routes=routes)
    assert "no variable 'expcted'. Did you mean 'expected'?" in regress("compare").err


def test_the_prompt_is_the_template_for_variables(tmp_path, server, regress):
    cases = [
        {"vars": {"city": "Oslo"}, "prefix": "Q: "},
        {"vars": {"city": "Bern"}, "provider_output": "yes"},
    ]
    route = {"prompt": "Is {{city}} cold?\r\n", "checks": [{"type": "equals", "value": "yes"}]}
    live_project(tmp_path, server, cases, routes={"default": route})

    assert regress("compare", "--json").rate("equals")["n"] == 2
    assert [call.message for call in server.calls] == ["Q: Is Oslo cold?\r\n"] * 2


def test_filters_and_blocks_work_in_a_sandbox():
    assert (
        render("{{ a | upper }}{% if b %}!{% endif %} {{ c | dump }}", {"a": "x", "c": [1, 2]}) == "X [1,2]"
    )
    assert render("{% raw %}{{name}}{% endraw %}", {}) == "{{name}}"
    for template in ("{{ b | upper }}", "{{ a.__class__ }}", '{{"a": 1}}'):
        with pytest.raises(RegressError, match="cannot be filled in"):
            render(template, {"a": "x"})


@pytest.mark.parametrize(
    ("expected", "wanted"),
    [
        ("pay", [["passed"] * 3, ["failed", "passed", "failed"]]),
        ("find", [["passed", "not_applicable", "passed"], ["failed", "not_applicable", "failed"]]),
    ],
)
def test_with_a_referee_look_ups_are_left_aside_within_a_set_too(tmp_path, expected, wanted):
    calls = [{"type": "tool-set"}, {"type": "tool-args"}]
    route = {"read_only": ["find"], "checks": [*calls, {"type": "assert-set", "assert": calls}]}
    judges = {"default": {"provider": "openai", "model": "gpt-4o-2024-08-06"}}
    recorded_project(tmp_path, ["a"], ["a"], routes={"default": route}, judges=judges, referee="default")
    case = Case(input="q", expect={"tools": [call(expected) | {"result": "done"}]})
    assignments = [Assignment(case, check, True) for check in route_checks(open_project(tmp_path))["default"]]
    samples = [
        Sample(case, "candidate", number, "m", Reply.of("", [ToolCall(name=first), ToolCall(name=expected)]))
        for number, first in enumerate(["find", "wipe"])
    ]

    statuses = [[o.status for o in sample.outcomes] for sample in asyncio.run(evaluate(assignments, samples))]

    assert statuses == wanted
