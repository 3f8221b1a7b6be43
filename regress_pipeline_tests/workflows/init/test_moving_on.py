"""A project from `init`, once its prompt is edited or production's requests have changed."""

import json

import pytest

from regress_pipeline.formats import yaml_writing
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import write_lines

OLD, NEW = "Triage: bug or bill.", "Triage: bug, bill or fraud."


def logged(route, n, system, reply, **settings):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": f"Ticket {n}"}]
    message = {"role": "assistant", **(reply if isinstance(reply, dict) else {"content": reply})}
    response = {"id": f"{route}{n}", "choices": [{"finish_reason": "stop", "message": message}]}
    return {
        "route": route,
        "request": {"model": "gpt-4o", "messages": messages, **settings},
        "response": response,
    }


def label(n):
    return "fraud" if n >= 100 else ["bug", "bill"][n % 2]


@pytest.fixture
def start(tmp_path, regress, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    server.answer = lambda call: label(int(call.message.split()[1]))

    def started(turns=None):
        turns = turns or [logged("triage", n, OLD, label(n), temperature=0.5) for n in range(12)]
        write_lines(tmp_path / "log.jsonl", turns)
        assert regress("init", "log.jsonl", "--no-names", "--no-judge", "--candidate", "gpt-4.1").code == 0
        return turns

    return started


def edit(root, old, new):
    text = (root / "regress.yaml").read_text()
    assert old in text
    (root / "regress.yaml").write_text(text.replace(old, new))


def sent(server, number):
    return [call.body for call in server.calls if call.message == f"Ticket {number}"]


@pytest.mark.parametrize(
    "edited",
    ["system: 'Be brief.'", f"system: '{OLD}'\n    prompt: 'Briefly: {{{{input}}}}'"],
    ids=["system", "prompt"],
)
def test_an_edit_that_both_sides_get_is_no_pass_until_the_old_prompt_is_on_record(
    tmp_path, regress, server, start, edited
):
    start()
    server.answer = lambda call: label(int(call.message.split()[-1]))
    assert regress("compare", "gpt-4o").code == 0
    edit(tmp_path, f"system: '{OLD}'", edited)

    for outcome in (regress("compare", "gpt-4o"), regress("gate", "gpt-4o")):
        assert outcome.code == 3 and "the edit has not been tested" in outcome.out
    assert regress("compare", "gpt-4.1").code == 0

    edit(tmp_path, edited, f"system: '{OLD}'")
    regress("promote", "gpt-4o")
    edit(tmp_path, f"system: '{OLD}'", edited)
    assert regress("compare", "gpt-4o").code == 0


@pytest.mark.parametrize("promoted", [False, True])
def test_each_case_is_sent_the_prompt_that_it_logged_until_that_is_edited(
    tmp_path, regress, server, start, promoted
):
    old = start()
    assert not promoted or regress("promote", "gpt-4o").code == 0
    write_lines(tmp_path / "log.jsonl", old + [logged("triage", n, NEW, label(n)) for n in range(100, 112)])

    updated = regress("update")
    regress("compare")

    assert "prompt or tools on triage have changed" in updated.out and "temperature changed" in updated.out
    assert [body["messages"][0]["content"] for body in sent(server, 100)] == [NEW, NEW]
    assert {body["messages"][0]["content"] for body in sent(server, 1)} == {OLD}
    edit(tmp_path, f"system: '{OLD}'", "system: Mine.")
    regress("compare")
    assert sent(server, 100)[-1]["messages"][0]["content"] == "Mine."


def test_a_new_case_is_offered_the_tools_as_they_are_now(tmp_path, regress, server, start):
    def calling(n, name, about):
        tools = [
            {"type": "function", "function": {"name": t, "description": about}} for t in {"find": 1, name: 1}
        ]
        call = {"id": "c", "type": "function", "function": {"name": name, "arguments": json.dumps({"n": n})}}
        return logged("orders", n, "Help.", {"tool_calls": [call]}, tools=tools)

    old = start([calling(n, "find", "Old.") for n in range(12)])
    write_lines(tmp_path / "log.jsonl", old + [calling(n, "cancel", "New.") for n in range(100, 112)])
    server.answer = lambda c: Say(calls=[("find" if (n := int(c.message[7:])) < 100 else "cancel", {"n": n})])

    assert (regress("update").code, regress("compare").code) == (0, 0)
    offered = [[tool["function"]["description"] for tool in sent(server, n)[0]["tools"]] for n in (1, 100)]
    assert offered == [["Old."], ["New.", "New."]]


def test_a_new_route_is_sent_its_own_settings_and_no_others(tmp_path, regress, server, start):
    new = [logged("sort", n, "Sort.", label(n), max_tokens=60, seed=7) for n in range(20, 32)]
    write_lines(tmp_path / "log.jsonl", start() + new)

    assert (regress("update").code, regress("compare").code) == (0, 0)
    names = ("max_completion_tokens", "seed", "temperature")
    assert [{n: body[n] for n in names if n in body} for body in sent(server, 20)] == [
        {"max_completion_tokens": 60, "seed": 7}
    ] * 2
    assert [body["temperature"] for body in sent(server, 1)] == [0.5, 0.5]


def test_regress_yaml_is_parsed_no_more_often_for_more_routes(tmp_path, regress, start, monkeypatch):
    turns, parsed, parse = start(), [], yaml_writing.parse_yaml
    monkeypatch.setattr(yaml_writing, "parse_yaml", lambda *given: parsed.append(1) or parse(*given))
    counts = []
    for routes in (range(2), range(2, 12)):
        turns += [logged(f"r{r}", n, f"Sort {r}.", label(n), seed=r) for r in routes for n in range(6)]
        write_lines(tmp_path / "log.jsonl", turns)
        assert regress("update").out.count("Inferred checks") == len(routes)
        counts.append(len(parsed) - sum(counts))
    assert counts[0] == counts[1]
