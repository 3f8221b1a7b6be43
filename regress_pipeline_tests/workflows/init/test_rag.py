"""Logs whose prompts vary, with what they say about each turn, and traffic that moves on."""

import json
import random

import pytest
import yaml

from regress_pipeline.model.templates import render, values_in
from regress_pipeline.workflows.init.inference.templates import shared_template
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import live_project, run, write_lines

WORDS = "the of a parcel ships refund within days and store credit is to lid { } {{x}} \n".split(" ")  # noqa: SIM905
TEMPLATE = "You answer for a shop. Today is {{today}}.\n\nContext:\n{{context}}\n\nUse only the context."


def turn(n, route="faq", **more):
    rng = random.Random(n)
    values = {"today": f"2026-03-{n % 28 + 1:02}", "context": " ".join(rng.choices(WORDS, k=30)) + f" doc{n}"}
    asked = {"request_id": f"{route}{n}", "route": route, "input": f"question {n}", "model": "old"}
    return asked | {"system": render(TEMPLATE, values), "output": f"The answer is {n}."} | more


def init(root, regress, turns, *flags):
    write_lines(root / "log.jsonl", turns)
    done = regress("init", "log.jsonl", "--no-names", "--no-judge", "--candidate", "new", *flags)
    assert done.code == 0, done.text
    return yaml.safe_load((root / "regress.yaml").read_text()), cases_of(root, "v1.0.0")


def cases_of(root, version):
    return [
        json.loads(line) for line in (root / f"data/datasets/golden-{version}.jsonl").read_text().splitlines()
    ]


def test_init_finds_the_template_and_each_request_is_what_was_logged(tmp_path, regress, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    turns = [turn(n, retrieval_context=["A fact."]) for n in range(20)] + [
        turn(20, system="An older prompt.")
    ]
    config, cases = init(tmp_path, regress, turns)

    assert config["routes"]["faq"]["system"] == TEMPLATE
    assert [case["id"] for case in cases if "vars" not in case] == ["faq20"]
    assert "did not fit the template" in regress("compare", "--verbose").out
    assert {call.body["messages"][0]["content"] for call in server.calls} == {t["system"] for t in turns}


@pytest.mark.parametrize("seed", range(20))
def test_a_template_gives_back_the_texts_that_fit_it(seed):
    texts = [turn(100 * seed + n)["system"] for n in range(5 + seed)]
    template = shared_template(texts)
    assert "Use only the context." in template
    assert all(render(template, values) == text for text in texts if (values := values_in(template, text)))
    assert shared_template([turn(n)["input"] for n in range(30)]) is None


def test_a_users_message_has_a_template_too(tmp_path, regress):
    message = "Put the review below into one line.\nReview: {}\nYour line:"
    turns = [turn(n, system="Be brief.", input=message.format(f"item{n} was fine{n}")) for n in range(9)]
    config, cases = init(tmp_path, regress, turns)
    assert config["routes"]["faq"]["prompt"] == message.format("{{review}}")
    assert cases[0]["vars"] == {"review": "item0 was fine0"}


def test_braces_that_name_no_variable_stay_and_a_candidate_has_its_own_tools(tmp_path, regress, server):
    own = {"tools": [{"name": "find", "description": "New."}], "response_schema": {"type": "object"}}
    route = {
        "system": 'Say {{"a": 1}} or {{ b }}.',
        "tools": [{"name": "find"}],
        "checks": [{"type": "contains", "value": "y"}],
    }
    live_project(tmp_path, server, 1, new={"routes": {"default": own}}, routes={"default": route})
    assert regress("compare").code == 0
    bodies = {call.model: call.body for call in server.calls}
    assert bodies["new"]["messages"][0]["content"] == route["system"]
    assert [
        "New." in json.dumps(body) and "response_format" in body for body in (bodies["old"], bodies["new"])
    ] == [False, True]


def test_a_thumbs_down_is_drawn_and_not_taken_as_right(tmp_path, regress, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    turns = [
        turn(n, output=["yes", "no"][n % 2], conversation_id="long" if n > 30 else n) for n in range(400)
    ]
    turns[200]["feedback"] = "thumbs_down"
    _, cases = init(tmp_path, regress, turns, "--per-route", "20")
    assert 1 <= sum(int(case["id"][3:]) > 30 for case in cases) <= 3
    assert "long" not in {case["conversation"] for case in cases}

    said = {t["input"]: t["output"] for t in turns}
    server.answer = lambda call: (
        "no" if (call.model, call.message) == ("new", "question 200") else said[call.message]
    )
    outcome = regress("compare", "--json")
    assert outcome.code == 0 and "faq200" in "".join(outcome.diff["notes"])


def calling(n, tool):
    tools = [{"name": name} for name in dict.fromkeys(["find", tool])]
    return turn(
        n, "orders", system="Help.", tools=tools, output="", tool_calls=[{"name": tool, "args": {"n": n}}]
    )


def test_new_traffic_is_seen_and_drafted_and_the_users_edits_stay(tmp_path, regress, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    old = [turn(n) for n in range(60)] + [calling(n, "find") for n in range(40)]
    init(tmp_path, regress, old, "--per-route", "20")
    config = tmp_path / "regress.yaml"
    config.write_text(config.read_text() + "# Mine.\nmax_cost_usd: null\n")
    assert "still matches" in regress("traffic").out and "nothing to add" in regress("update").out

    new = [calling(n, "cancel") for n in range(40, 80)] + [
        turn(n, "sort", output="AB"[n % 2]) for n in range(60)
    ]
    write_lines(tmp_path / "log.jsonl", old + new)
    seen, before = regress("traffic").out, config.read_text()
    assert all(
        line in seen for line in ("New route sort", "New tool on orders: cancel", "60% to 30%", "50.0%")
    )
    updated = regress("update")

    assert updated.code == 0, updated.text
    lines = iter(config.read_text().splitlines())
    assert all(line in lines for line in before.splitlines() if "tools:" not in line)
    added = cases_of(tmp_path, "v1.0.1")[40:]
    assert {(c["route"], *(t["name"] for t in c["expect"]["tools"])) for c in added} == {
        ("sort",),
        ("orders", "cancel"),
    }
    assert "still matches" in regress("traffic").out
    server.answer = lambda call: (
        Say(calls=[("find" if (n := int(call.message.split()[1])) < 40 else "cancel", {"n": n})])
        if "tools" in call.body
        else "AB"[int(call.message.split()[1]) % 2]
    )
    assert (outcome := regress("compare", "--json")).code == 0, outcome.diff["reasons"]


@pytest.mark.slow
def test_the_asset_warns_and_fails_no_run(tmp_path, regress):
    init(tmp_path, regress, [turn(n) for n in range(9)])
    write_lines(tmp_path / "log.jsonl", [turn(n, "other") for n in range(9)])
    done = run(
        tmp_path, "dagster", "job", "execute", "-m", "regress_pipeline.definitions", "-j", "check_traffic"
    )
    assert done.code == 0 and "did not pass" in done.text and "no longer matches" in done.text
