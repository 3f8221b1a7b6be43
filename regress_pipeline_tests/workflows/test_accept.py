import json

import pytest

from regress_pipeline.comparison.project import load_project
from regress_pipeline.datasets.versions.building import freeze
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import live_project, numbered_cases, recorded_project

EXPECTED = {"default": {"checks": [{"type": "equals"}]}}


def accepted(root, version):
    lines = (root / f"data/datasets/accepted-{version}.jsonl").read_text().splitlines()
    return {case["id"]: case for case in map(json.loads, lines)}


def test_acceptances_build_on_each_other_and_hide_no_other_regression(tmp_path, regress, compare):
    cases = numbered_cases(4, expected_output="yes")
    recorded_project(tmp_path, ["yes"] * 4, ["yes", "yes", "no", "maybe"], cases, routes=EXPECTED)
    assert compare().verdict == "fail"
    freeze(load_project(tmp_path), "v1")

    first = regress("accept", "c2", "c2", "c0", "--reason", "No is right: see #4")
    assert first.code == 0
    assert "expected_output: 'yes' -> 'no'" in first.out and "Nothing to accept in c0" in first.out
    (case,) = accepted(tmp_path, "v2").values()
    assert (case["accepted"]["reason"], case["accepted"]["model"]) == ("No is right: see #4", "new")

    # As pasted from the first run's report, with no comparison in between.
    second = regress("accept", "c3", "--dataset", "v1", "--reason", "So is maybe")
    assert "Added v3 to regress.yaml: v2 with 1 case" in second.out and "Warning" not in second.out
    assert "v3 has yet to be compared" in regress("show", "c3").out
    diff = compare()
    assert (diff.dataset, diff.verdict, diff.rates[0].candidate) == ("v3", "pass", 1)
    assert "reason: So is maybe" in regress("show", "c3").out

    diff = regress("compare", "--dataset", "v2", "--json").diff
    assert (diff["verdict"], list(diff["regressed_cases"])) == ("fail", ["c3"])


def test_every_case_of_a_route_can_be_accepted(tmp_path, regress, compare):
    recorded_project(tmp_path, ["yes"], ["no"], numbered_cases(1, expected_output="yes"), routes=EXPECTED)
    compare()
    assert regress("accept", "c0", "--reason", "No is right").code == 0
    assert compare().verdict == "pass"


def test_a_broken_contract_cannot_be_accepted(tmp_path, regress, compare):
    checks = [{"type": "is-json"}, {"type": "fields", "value": ["a"]}]
    recorded_project(
        tmp_path,
        ['{"a": 1}'] * 3,
        ['```json\n{"a": 2}\n```', '{"a": 2}', '{"a": 1}'],
        numbered_cases(3, expect={"json": {"a": 1}}),
        routes={"default": {"checks": checks}},
    )
    compare()
    before = (tmp_path / "regress.yaml").read_text()
    refused = regress("accept", "c0", "--reason", "r")
    assert refused.code == 1 and "No version was added" in refused.out
    assert (
        "Cannot accept c0: it would still fail is-json (the JSON is wrapped in a code fence)" in refused.out
    )
    assert (tmp_path / "regress.yaml").read_text() == before

    assert regress("accept", "c0", "c1", "--reason", "r").code == 1
    assert {name: case["expect"] for name, case in accepted(tmp_path, "v2").items()} == {
        "c1": {"json": {"a": 2}}
    }


def test_a_cases_own_equals_follows_the_reply_which_stays_text(tmp_path, regress, compare):
    cases = numbered_cases(4, checks=[{"type": "equals", "value": "yes"}])
    recorded_project(tmp_path, ["yes"] * 4, ["no", "{{input}}", "file://old.jsonl", "yes"], cases, routes={})
    compare()
    done = regress("accept", "c0", "c1", "c2", "--reason", "r")
    assert "Cannot accept c1" in done.out and "Cannot accept c2" in done.out
    assert [case["checks"] for case in accepted(tmp_path, "v2").values()] == [
        [{"type": "equals", "value": "no"}]
    ]


def test_the_parsed_reply_is_accepted_and_a_judge_is_not_asked(tmp_path, regress, compare, server):
    server.answer = lambda call: json.dumps(
        {"reason": "r", "category": "D" if "no" in call.message.split() else "C"}
    )
    (tmp_path / "app.py").write_text("clean = str.lower")
    route = {"parser": "app:clean", "checks": [{"type": "factuality"}]}
    cases, judges = numbered_cases(2, expected_output="yes"), {"default": server.entry("chat", "judge")}
    recorded_project(tmp_path, ["yes"] * 2, ["NO", "yes"], cases, routes={"default": route}, judges=judges)
    assert compare().regressed_cases == {"c0": ["factuality"]}
    asked = len(server.calls)
    assert "factuality has yet to judge the new expectation" in regress("accept", "c0", "--reason", "r").out
    assert (accepted(tmp_path, "v2")["c0"]["expected_output"], len(server.calls)) == ("no", asked)


def test_the_commonest_sample_is_accepted(tmp_path, regress, compare):
    samples = {"c0": ["b", "a", "a"], "c1": ["no", "yes", "yes"]}
    new = [{"id": case, "output": text} for case, texts in samples.items() for text in texts]
    recorded_project(tmp_path, ["yes"] * 2, new, numbered_cases(2, expected_output="yes"), routes=EXPECTED)
    compare()
    done = regress("accept", "c0", "c1", "--reason", "r")
    assert accepted(tmp_path, "v2")["c0"]["expected_output"] == "a"
    assert "c0 is flaky: 1 of 3 samples still fail" in done.out
    assert "Cannot accept c1: the candidate passes it in 2 of 3 samples" in done.out


def test_bad_requests_change_nothing(tmp_path, regress, compare):
    recorded_project(tmp_path, ["yes"], ["no"], numbered_cases(1, expected_output="yes"), routes=EXPECTED)
    assert "new has not been compared on v1" in regress("accept", "c0", "--reason", "r").err
    compare()
    assert "has no case 'c00'. Did you mean 'c0'?" in regress("accept", "c0", "c00", "--reason", "r").err
    assert "--reason is empty" in regress("accept", "c0", "--reason", " ").err
    (tmp_path / "new.jsonl").write_text('{"id": "c0", "output": "never"}\n')
    stale = regress("accept", "c0", "--reason", "r")
    assert stale.code == 2 and "has changed since new was compared" in stale.err
    assert not list(tmp_path.glob("data/datasets/accepted*"))


@pytest.mark.parametrize("promoted", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_accepting_a_tool_loop_buys_no_reply_again(tmp_path, regress, compare, server, promoted):
    def answer(call):
        if not call.results:
            return Say(calls=[("find", {"query": call.model})])
        if len(call.results) == 1:
            return Say(calls=[("book", {"seats": 2 if (call.model, call.message) == ("new", "q0") else 1})])
        return "Booked."

    logged = [
        {"name": "find", "args": {"query": "logged"}, "result": "found", "round": 0},
        {"name": "book", "args": {"seats": 1}, "result": "ok", "round": 1},
    ]
    route = {
        "tools": [{"name": "find"}, {"name": "book"}],
        "checks": [{"type": "tool-args", "free_text": "query"}],
    }
    server.answer = answer
    live_project(tmp_path, server, numbered_cases(3, expect={"tools": logged}), routes={"default": route})
    if promoted:
        assert regress("promote", "old").code == 0
    assert compare().verdict == "fail"
    bought = len(server.calls)

    done = regress("accept", "c0", "--reason", "Two seats were asked for")
    assert "c0 has no result for book" in done.out
    assert [call.get("result") for call in accepted(tmp_path, "v2")["c0"]["expect"]["tools"]] == [
        "found",
        None,
    ]
    assert (compare().verdict, len(server.calls)) == ("pass", bought)
