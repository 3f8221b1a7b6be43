"""A real model through the whole pipeline, on each of the three APIs."""

import json
import os

import pyarrow.parquet as pq
import pytest

from regress_pipeline_tests.local_model.server import MODEL, NoServerError, serve
from regress_pipeline_tests.projects import recorded_project, write_config, write_lines

pytestmark = pytest.mark.slow

APIS = {
    "chat": ({"provider": "openai"}, "/v1", "max_completion_tokens"),
    "responses": ({"provider": "openai", "api": "responses"}, "/v1", "max_output_tokens"),
    "messages": ({"provider": "anthropic"}, "", "max_tokens"),
}
WEATHER = {
    "name": "get_weather",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
ROUTES = {
    "capitals": {"system": "Answer with one word.", "checks": [{"type": "equals"}]},
    "weather": {"tools": [WEATHER], "checks": [{"type": "tool-args"}, {"type": "equals"}]},
}
ROME = {"name": "get_weather", "arguments": json.dumps({"city": "Rome"})}
# A model this small needs examples in the history, or it writes an essay and calls no tool.
CASES = [
    {
        "id": "capital",
        "route": "capitals",
        "history": [
            {"role": "user", "content": "Capital of Italy?"},
            {"role": "assistant", "content": "Rome"},
            {"role": "user", "content": "Capital of Spain?"},
            {"role": "assistant", "content": "Madrid"},
        ],
        "input": "Capital of France?",
        "expect": {"output": "Paris"},
    },
    {
        "id": "weather",
        "route": "weather",
        "history": [
            {"role": "user", "content": "What is the weather in Rome?"},
            {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": ROME}]},
            {"role": "tool", "tool_call_id": "a", "content": "sunny"},
            {"role": "assistant", "content": "It is sunny in Rome."},
        ],
        "input": "What is the weather in Paris?",
        "expect": {
            "tools": [{"name": "get_weather", "args": {"city": "Paris"}, "result": "foggy"}],
            "output": "It is foggy in Paris.",
        },
    },
]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("llama") / "server.log"


@pytest.fixture(scope="module")
def address(log):
    try:
        with serve(log) as url:
            yield url
    except NoServerError as missing:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(missing))


@pytest.mark.parametrize("api", APIS)
def test_a_real_model_answers_plays_a_tool_loop_and_is_asked_only_once(api, address, log, regress, tmp_path):
    entry, path, limit = APIS[api]
    old = entry | {"model": "smollm2", "base_url": address + path, "params": {"temperature": 0, limit: 48}}
    new = old | {"routes": {"capitals": {"system": "Reply with the name of the city."}}}
    write_config(tmp_path, models={"old": old, "new": new}, routes=ROUTES)
    write_lines(tmp_path / "cases.jsonl", CASES)
    before = generations(log)

    first = regress("compare", "--json")

    assert first.code == 0, first.text
    assert first.diff["errors"] == {"baseline": 0, "candidate": 0}
    assert {(row["baseline"], row["candidate"]) for row in first.diff["rates"]} == {(1, 1)}
    assert first.rate("completed", "weather")["n"] == 1
    replies = candidate_replies(tmp_path)
    assert replies["capital"]["output"] == "Paris"
    assert replies["weather"]["tool_names"] == ["get_weather"]
    assert replies["weather"]["output"] == "It is foggy in Paris."  # Only the logged result says `foggy`.
    for reply in replies.values():
        assert reply["input_tokens"] > reply["output_tokens"] > 0
        assert reply["cost_usd"] is None
        assert reply["answered_by"] == MODEL
    # One call for each prompt, and two rounds of a loop that both sides share.
    assert generations(log) == before + 4

    again = regress("compare", "--json")

    assert (again.code, again.diff["rates"]) == (0, first.diff["rates"])
    assert candidate_replies(tmp_path) == replies
    assert generations(log) == before + 4


def held_to(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    verdict = {"name": "verdict", "schema": schema | {"additionalProperties": False}}
    return {"response_format": {"type": "json_schema", "json_schema": verdict}, "max_completion_tokens": 48}


def test_a_real_model_gives_every_kind_of_verdict_and_its_rambling_is_none(address, log, regress, tmp_path):
    """A model this small is no judge, so what it decides is not asserted."""
    judged = {
        "llm-rubric": ({"value": "Names Paris."}, held_to(**{"pass": {"type": "boolean"}})),
        "factuality": ({"value": "Paris"}, held_to(category={"enum": list("ABCDE")})),
        "g-eval": ({"evaluation_steps": ["Look for Paris."]}, held_to(score={"enum": list(range(11))})),
        "pairwise": ({}, held_to(winner={"enum": ["A", "B", "tie"]})),
        "rambling": ({"type": "llm-rubric", "value": "Names Paris."}, {"max_completion_tokens": 2}),
    }
    entry = {"provider": "openai", "model": "smollm2", "base_url": f"{address}/v1", "concurrency": 1}
    judges = {name: entry | {"params": {"temperature": 0, **params}} for name, (_, params) in judged.items()}
    checks = [{"type": n, "name": n, "judge": n, "advisory": True} | keys for n, (keys, _) in judged.items()]
    cases = [{"id": "c0", "input": "Capital of France?"}]
    routes = {"default": {"checks": [{"type": "contains", "value": "Paris"}, *checks]}}
    recorded_project(tmp_path, ["Paris."], ["It is Paris."], cases, judges=judges, routes=routes)
    before = generations(log)

    outcome = regress("compare", "--json")

    assert outcome.code == 0, outcome.text
    assert [name for name in judged if outcome.rate(name)["errored"]] == ["rambling"]
    assert generations(log) == before + 4 * 2 + 2 * 2


def generations(log):
    return log.read_text(errors="replace").count("processing task")


def candidate_replies(root):
    [path] = root.rglob("candidate_outputs.parquet")
    return {row["case_id"]: row for row in pq.read_table(path).to_pylist()}
