"""From synthetic logs to a verdict, when the model that wrote them is retired."""

import json
from collections import Counter

import pytest
import yaml

import regress_pipeline
from regress_pipeline_tests.loopback import Fail, Say
from regress_pipeline_tests.projects import live_project, write_lines

OLD, NEW = "gpt-4o", "gpt-5.4-mini"
GONE = Fail(404, f"The model `{OLD}` does not exist.", code="model_not_found")


def label(message, *, wrong=False):
    return ["spam", "ham"][(int(message.split()[-1]) + wrong) % 2]


@pytest.fixture
def init(tmp_path, server, regress, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    turns = [
        {"request_id": n, "input": f"Mail {n}", "output": label(str(n)), "model": OLD} for n in range(20)
    ]
    write_lines(tmp_path / "log.jsonl", turns)

    def started(*flags):
        assert regress("init", "log.jsonl", "--no-names", *flags).code == 0
        return yaml.safe_load((tmp_path / "regress.yaml").read_text())

    return started


@pytest.mark.parametrize(("flags", "referee"), [((), NEW), (("--judge", "claude-opus-5"), "claude-opus-5")])
def test_init_names_the_retired_model_nowhere(init, flags, referee):
    config = init("--baseline", "logged", "--candidate", NEW, *flags)

    assert config["models"][config["baseline"]] == {"provider": "logged"}
    assert config["judges"][config["referee"]]["model"] == referee
    assert OLD not in json.dumps(config)


@pytest.mark.parametrize(("times_wrong", "code"), [(1, 0), (99, 1)])
def test_only_a_change_that_the_candidate_repeats_fails(init, server, regress, times_wrong, code):
    init("--baseline", "logged", "--no-judge")
    asked = Counter()

    def answer(call):
        asked[call.message] += 1
        return label(
            call.message, wrong=call.message in ("Mail 3", "Mail 4") and asked[call.message] <= times_wrong
        )

    server.answer = answer
    done = regress("compare", NEW, "--json")

    assert (done.code, len(done.diff["flaky_cases"])) == (code, 0 if code else 2), done.diff["reasons"]
    assert {call.model for call in server.calls} == {NEW}
    assert asked["Mail 5"] == 1 < asked["Mail 3"]


def test_a_named_candidate_is_the_referee_where_init_knew_none(init, server, regress):
    init("--baseline", "logged")
    ruling = json.dumps({"reason": "It is wrong.", "acceptable": "neither", "winner": "tie"})
    server.answer = lambda call: ruling if "reply_A" in call.message else label(call.message, wrong=True)

    regress("compare", NEW)

    assert {call.model for call in server.calls if "reply_A" in call.message} == {NEW}


@pytest.mark.parametrize("gone", [GONE, Fail(400, f"The model {OLD} has been deprecated.")])
def test_a_retired_baseline_gives_the_edit_that_does_without_it(init, tmp_path, server, regress, gone):
    config = init("--candidate", NEW)
    server.answer = lambda call: gone if call.model == OLD else label(call.message)

    done = regress("compare", "--json")

    said = done.diff["reasons"][0]
    assert done.code == 2 and f"set `{OLD}: {{provider: logged}}`" in said and "judges.default.model" in said
    config["models"][OLD], config["judges"]["default"]["model"] = {"provider": "logged"}, NEW
    (tmp_path / "regress.yaml").write_text(json.dumps(config))
    assert regress("compare").code == 0
    assert "Promote a model that can be asked" in regress("promote", OLD).text


def test_a_retired_referee_is_an_error_that_gives_the_edit(init, server, regress):
    init("--baseline", "logged", "--candidate", NEW, "--judge", OLD)
    server.answer = lambda call: GONE if call.model == OLD else label(call.message, wrong="3" in call.message)

    done = regress("compare", "--json")

    assert done.code == 2 and "If it is retired, set judges.default.model" in done.diff["reasons"][0]


def test_a_case_that_was_never_logged_is_an_error(tmp_path, server, regress):
    live_project(tmp_path, server, models={"old": {"provider": "logged"}, "new": server.entry("chat", "new")})

    done = regress("compare", "--json")

    assert done.code == 2 and "does not say what production answered" in done.diff["reasons"][0]


@pytest.mark.parametrize(("logged", "output"), [({"result": "sun"}, "Sunny."), ({}, "")])
def test_a_logged_tool_turn_is_as_a_live_model_would_play_it(tmp_path, server, regress, logged, output):
    expect = {"tools": [{"name": "weather", "args": {"day": 1}, "round": 0, **logged}], "output": output}
    routes = {"default": {"tools": [{"name": "weather"}], "checks": [{"type": "tool-args"}]}}
    models = {"old": {"provider": "logged"}, "new": server.entry("chat", "new")}
    live_project(tmp_path, server, [{"input": "q", "expect": expect}], models=models, routes=routes)
    server.answer = lambda call: "Sunny." if call.results else Say(calls=[("weather", {"day": 1})])

    assert [regress(command).code for command in ("plan", "compare", "gate")] == [0, 0, 0]

    replies = regress_pipeline.load_comparison(project=tmp_path).replies
    old, new = replies[["output", "tool_calls", "stopped"]].fillna("").to_numpy().tolist()
    assert old == new
