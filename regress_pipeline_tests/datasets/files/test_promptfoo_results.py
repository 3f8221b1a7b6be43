"""promptfoo's results as recorded replies. The rows are synthetic, in the shape that 0.123.1 writes."""

import asyncio
import json

import pytest

from regress_pipeline.errors import RegressError
from regress_pipeline.model.case import Case
from regress_pipeline.replay.sources.recorded import RecordedSource
from regress_pipeline_tests.projects import write_lines

OSLO = {"city": "Oslo"}


def row(variables, output, column=0, **fields):
    return {
        "provider": {"id": f"openai:m{column}", "label": ""},
        "prompt": {"label": "Say {{city}}"},
        "promptIdx": column,
        "vars": variables,
        "response": {"output": output, "tokenUsage": {"prompt": 5, "completion": 3}},
        "latencyMs": 40,
        "cost": 0.002,
        "failureReason": 0,
    } | fields


def save(path, rows, indent=2):
    rows = [row | {"testIdx": number} for number, row in enumerate(rows)]
    path.write_text(json.dumps({"evalId": "e", "results": {"version": 3, "results": rows}}, indent=indent))
    return path


def replies(path, variables, column=None):
    case = Case(vars=variables)
    provider = RecordedSource(path, [case], column, path.parent)
    return [asyncio.run(provider.reply(case, n)) for n in range(provider.samples_held(case) or 1)]


def test_two_runs_are_diffed_offline(tmp_path, regress):
    tests = [{"vars": {"city": city}} for city in ("Oslo", "Rome")]
    default = {
        "assert": [{"type": "contains", "value": "{{city}}"}],
        "options": {"transform": "output.trim()"},
    }
    config = {"providers": ["file://agent.js"], "tests": tests, "defaultTest": default}
    (tmp_path / "promptfooconfig.yaml").write_text(json.dumps(config))
    save(tmp_path / "old.json", [row(OSLO, "Oslo"), row({"city": "Rome"}, "Rome")])
    save(
        tmp_path / "new.json",
        [row({"city": "Rome"}, "Rome"), row(OSLO, "no", failureReason=1, error="Expected")],
    )

    assert regress("import", "--results", "old.json", "--results", "new.json").code == 0
    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.diff["regressed_cases"]) == (1, {Case(vars=OSLO).id: ["contains"]})


def test_repeats_are_samples_in_every_layout(tmp_path):
    rows = [row(OSLO, text) for text in "ABC"]
    write_lines(tmp_path / "lines.jsonl", rows)

    for path in (
        save(tmp_path / "a.json", rows),
        save(tmp_path / "b.json", rows, None),
        tmp_path / "lines.jsonl",
    ):
        found = [(r.output, r.latency_ms, r.cost_usd, r.input_tokens) for r in replies(path, OSLO)]
        assert found == [(text, 40, 0.002, 5) for text in "ABC"]


@pytest.mark.parametrize(
    ("kept", "asked"),
    [
        ({"n": 3.0}, {"n": "3"}),
        (OSLO | {"tone": "warm"}, OSLO),
        (OSLO, OSLO | {"tone": ""}),
        ({"text": "file://letter.txt"}, {"text": "Dear\nall"}),
        (OSLO | {"to": "Hi {{city}}"}, OSLO | {"to": "Hi Oslo"}),
        (OSLO | {"to": "Hi {{city}}"}, OSLO | {"to": "Hi {{city}}"}),
    ],
)
def test_a_row_finds_its_case(tmp_path, kept, asked):
    (tmp_path / "letter.txt").write_bytes(b"Dear\r\nall\r\n")
    path = save(tmp_path / "r.json", [row({"other": "x"}, "wrong"), row(kept, "right")])

    assert [reply.output for reply in replies(path, asked)] == ["right"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([row(OSLO, None, failureReason=2)], "failed in promptfoo"),
        ([row(OSLO, None, response=None)], "failed in promptfoo"),
        ([row({"city": "Rome"}, "x")], "missing reply"),
        ([row(OSLO | {"tone": tone}, "x") for tone in ("warm", "dry")], "missing reply"),
    ],
)
def test_a_failed_absent_or_ambiguous_reply_is_an_error(tmp_path, rows, cause):
    assert cause in replies(save(tmp_path / "r.json", rows), OSLO)[0].error


def test_columns_are_never_pooled(tmp_path):
    path = save(tmp_path / "r.json", [row(OSLO, "first"), row(OSLO, "second", column=1)])

    assert [replies(path, OSLO, column)[0].output for column in (1, 2, "openai:m1")] == [
        "first",
        "second",
        "second",
    ]
    for column in (None, 3, "Say {{city}}"):
        with pytest.raises(RegressError, match="2: openai:m1, with the prompt"):
            replies(path, OSLO, column)


def test_a_cached_reply_is_neither_fast_nor_free(tmp_path):
    cached = row(OSLO, None, latencyMs=1, cost=0, response={"output": "x", "cached": True, "cost": 0})
    (reply,) = replies(save(tmp_path / "r.json", [cached]), OSLO)

    assert (reply.output, reply.latency_ms, reply.cost_usd) == ("x", None, None)


@pytest.mark.parametrize(
    ("output", "text", "calls"),
    [
        ([{"type": "function", "function": {"name": "go", "arguments": '{"a": 1}'}}], "", [("go", {"a": 1})]),
        ('Sure.\n\n{"type":"tool_use","name":"go","input":{"a":1}}', "Sure.", [("go", {"a": 1})]),
        ({"name": "Åse", "age": 3}, '{"name":"Åse","age":3}', []),
        (0, "0", []),
    ],
)
def test_tool_calls_are_told_from_json_replies(tmp_path, output, text, calls):
    (reply,) = replies(save(tmp_path / "r.json", [row(OSLO, output)]), OSLO)

    assert (reply.output, [(call.name, call.args) for call in reply.tool_calls]) == (text, calls)


def test_a_file_cut_short_says_so(tmp_path):
    path = save(tmp_path / "r.json", [row(OSLO, "x")])
    path.write_text(path.read_text()[:-30])

    with pytest.raises(RegressError, match="Write promptfoo's results again"):
        replies(path, OSLO)
