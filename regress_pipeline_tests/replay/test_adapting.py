"""From synthetic logs of an older model to a verdict on mocks that refuse what the newest models refuse."""

import json
import re
import time
from collections import Counter

import pytest
import yaml

from regress_pipeline_tests.loopback import Fail, Raw, Say
from regress_pipeline_tests.projects import live_project, write_lines

pytestmark = pytest.mark.slow

TOOL = {"name": "weather", "parameters": {"type": "object", "properties": {"day": {"type": "integer"}}}}
SETTINGS = {"temperature": 0, "top_p": 1, "max_tokens": 60, "seed": 7, "stop": ["###"]}


def logged_turn(day):
    asked = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": str(day)}]
    call = {
        "id": f"t{day}",
        "type": "function",
        "function": {"name": "weather", "arguments": json.dumps({"day": day})},
    }
    called, result = (
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"t{day}", "content": "sun"},
    )
    rounds = [
        (asked, {"tool_choice": "required"}, called),
        ([*asked, called, result], {}, {"role": "assistant", "content": "Sunny."}),
    ]
    for messages, choice, reply in rounds:
        request = {"model": "gpt-4o", "messages": messages, "tools": [{"type": "function", "function": TOOL}]}
        yield {"request": request | SETTINGS | choice, "response": {"choices": [{"message": reply}]}}


def newest(call):
    body, is_new = call.body, call.model != "gpt-4o"
    if is_new and call.api == "chat":
        return Fail(
            400,
            "Function tools with reasoning_effort are not supported in /v1/chat/completions. Please use "
            "/v1/responses instead.",
            param="reasoning_effort",
        )
    unknown = {"temperature", "top_p", "seed", "stop", "max_completion_tokens"} & body.keys()
    if is_new and unknown:
        name = min(unknown)
        return (
            Fail(400, f"`{name}` is deprecated for this model.")
            if call.api == "anthropic"
            else Fail(400, f"Unsupported parameter: '{name}'.", param=name)
        )
    if call.api == "anthropic" and body.get("tool_choice") == {"type": "any"}:
        return Fail(400, 'tool_choice: type "tool" and "any" are not supported for this model.')
    if is_new and body.get("max_output_tokens", body.get("max_tokens")) < 500:
        return Say(finish="length")
    if call.results and "tool_choice" not in body:
        return "Sunny."
    return Say(calls=[("weather", {"day": int(call.message)})])


def make_the_edits(root, reasons):
    config = yaml.safe_load((root / "regress.yaml").read_text())
    for place, line in re.findall(r"^Under (\S+), set `(.+)`\.$", "\n".join(reasons), re.MULTILINE):
        under = config
        for step in place.split("."):
            under = under.setdefault(step, {})
        under |= yaml.safe_load(line)
    (root / "regress.yaml").write_text(json.dumps(config))


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("model", ["gpt-6-sol", "claude-sonnet-5-5"])
def test_an_adapted_run_passes_only_with_its_edit(tmp_path, server, regress, monkeypatch, model, is_named):
    write_lines(tmp_path / "log.jsonl", [call for day in range(8) for call in logged_turn(day)])
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    server.answer = newest

    made = regress("init", "log.jsonl", "--no-names", "--no-judge", *["--candidate", model] * is_named)
    done = regress("compare", model, "--json")

    assert "API_KEY" not in made.out and ("logged seed" in made.out) == (is_named and model != "gpt-6-sol")
    assert done.code == 3, done.text
    assert all(said in done.diff["reasons"][0] for said in ("is not sent `temperature`", "reasoning used up"))
    own = [call.body for call in server.calls if call.model == "gpt-4o"]
    assert [body.get("tool_choice") for body in own].count("required") == 8 == len(own) / 2
    assert all((body["temperature"], body["stop"]) == (0, ["###"]) for body in own)
    count = len(server.calls)
    assert count < 32 + 9
    assert regress("gate", model).code == 3
    make_the_edits(tmp_path, done.diff["reasons"])
    assert regress("compare", model).code == 0 and len(server.calls) == count
    assert [regress(command, model).code for command in ("promote", "compare")] == [0, 0]


def test_the_edit_holds_for_each_route_and_for_an_adapted_baseline(tmp_path, server, regress):
    cases = [{"id": route, "route": route, "input": route} for route in ("moved", "plain", "pinned")]
    overrides = {"plain": {"params": {"top_p": 1}}, "pinned": {"model": "old", "params": {"stop": "x"}}}
    old = {"adapt": True, "params": {"temperature": 0}}
    routes = {case["route"]: {"checks": [{"type": "equals", "value": "yes"}]} for case in cases}
    live_project(tmp_path, server, cases, old=old, new=old | {"routes": overrides}, routes=routes)

    def answer(call):
        if (call.model, call.message, call.api) == ("new", "moved", "chat"):
            return Fail(400, "Please use /v1/responses instead.")
        refused = {"stop", "top_p", *["temperature"] * (call.message != "plain")} & call.body.keys()
        return Fail(400, "Unsupported.", param=min(refused)) if refused else "yes"

    server.answer = answer
    done = regress("compare", "--json")
    count = len(server.calls)
    make_the_edits(tmp_path, done.diff["reasons"])

    assert done.code == 3 and "That is the baseline" in done.diff["reasons"][0]
    assert (regress("compare").code, len(server.calls)) == (0, count)


def test_a_server_that_refuses_only_what_we_added_still_passes(tmp_path, server, regress):
    live_project(tmp_path, server, new={"adapt": True})
    refusal = Fail(400, "Unknown field.", param="store")
    server.answer = lambda call: refusal if call.model == "new" and "store" in call.body else "yes"

    done = regress("compare")

    assert done.code == 0 and "Your app" not in done.text


@pytest.mark.parametrize(
    ("refusal", "said"),
    [
        (Fail(400, "Please use /v1/responses instead."), "Set `api: responses` on the model"),
        (Fail(400, "Use 'max_completion_tokens' instead: unsupported.", param="max_tokens"), "rename it to"),
        (Fail(400, "Something " * 30 + "is off."), "is off"),
    ],
)
def test_without_adapt_a_refusal_stops_the_run_before_it_fans_out(tmp_path, server, regress, refusal, said):
    live_project(tmp_path, server, 50, new={"params": {"max_tokens": 9}})
    server.answer = lambda call: refusal if call.model == "new" else "yes"

    done = regress("compare")

    assert done.code == 2 and said in done.text and len(server.calls) <= 3


def test_a_forced_choice_under_params_holds_for_the_first_round(tmp_path, server, regress):
    cases = [
        {
            "id": "c",
            "input": "1",
            "expect": {"tools": [{"name": "weather", "args": {"day": 1}, "result": "sun"}]},
        }
    ]
    forced = {"params": {"tool_choice": "required"}}
    routes = {"default": {"tools": [TOOL], "checks": [{"type": "tool-args"}]}}
    live_project(tmp_path, server, cases, old=forced, new=forced, routes=routes)
    server.answer = lambda call: (
        Say(calls=[("weather", {"day": 1})]) if "tool_choice" in call.body else "Sunny."
    )

    assert (regress("compare").code, len(server.calls)) == (0, 4)


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "0.05"}])
def test_a_slow_quota_finishes_with_no_errors(tmp_path, server, regress, headers):
    live_project(tmp_path, server, 12)
    answered = []

    def two_in_a_while(call):
        if len(answered) > 1 and time.monotonic() - answered[-2] < 0.15:
            return Fail(429, headers=headers)
        answered.append(time.monotonic())
        return "yes"

    server.answer = two_in_a_while
    done = regress("compare")

    assert done.code == 0 and "24 calls, 0 errors" in done.err


def test_a_model_waits_for_as_long_as_another_takes_their_shared_quota(tmp_path, server, regress):
    live_project(tmp_path, server, 30, old={"concurrency": 1})
    answered = Counter()

    def old_first(call):
        if call.model == "new" and answered["new"] and answered["old"] < 30:
            return Fail(429)
        time.sleep(0.06 * (call.model == "old"))  # In all, longer than a model waits with no answer at all.
        answered[call.model] += 1
        return "yes"

    server.answer = old_first
    done = regress("compare")

    assert done.code == 0 and "60 calls, 0 errors" in done.err


@pytest.mark.parametrize(
    "failure",
    [Fail(400, code="content_filter"), Fail(400, code="tool_use_failed"), Fail(200, code="invalid_prompt")],
)
def test_a_filtered_or_broken_reply_is_the_models_own_failure(tmp_path, server, regress, failure):
    live_project(tmp_path, server, 3)
    server.answer = lambda call: failure if call.model == "new" else "yes"

    done = regress("compare", "--json")

    assert (done.code, done.rate("completed")["candidate"]) == (1, 0)


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"total_tokens": 1110}, 0.0102),
        ({"completion_tokens_details": {"reasoning_tokens": 1000}}, 0.0102),
        ({}, 0.0002),
    ],
)
def test_reasoning_that_is_left_out_of_the_count_is_paid_for(tmp_path, server, regress, usage, cost):
    live_project(tmp_path, server, 1, new={"price": {"input": 1, "output": 10}})
    choice = {"message": {"content": "yes"}, "finish_reason": "stop"}
    server.answer = lambda call: Raw(
        200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10} | usage}
    )

    assert regress("compare", "--json").diff["metrics"][-1]["candidate"] == pytest.approx(cost)
