"""One synthetic tool turn, as each of several tracers writes it."""

import json

import pytest

from regress_pipeline.logs.formats import traces
from regress_pipeline_tests.logs.formats import exports, others
from regress_pipeline_tests.logs.formats.exports import read

CALL = {"id": "c", "type": "function", "function": {"name": "hours", "arguments": '{"day": 7}'}}
TOOLS = [{"type": "function", "function": {"name": "hours", "parameters": {"type": "object"}}}]
REPLIES = [{"role": "assistant", "tool_calls": [CALL]}, {"role": "assistant", "content": others.ANSWER}]
LOOP = [*others.MESSAGES, REPLIES[0], {"role": "tool", "tool_call_id": "c", "content": "10-16"}]
STEPS = list(enumerate(zip([others.MESSAGES, LOOP], REPLIES, strict=True)))


def braintrust():
    root = {"span_id": "root", "root_span_id": "t", "span_attributes": {"name": "shop", "type": "task"}}
    yield from [root | {"input": "Q", "output": "A"}, *({"span_attributes": {}, "input": "Q"},) * 30]
    for n, (asked, reply) in STEPS:
        span = {
            "span_id": f"s{n}",
            "span_parents": ["root"],
            "span_attributes": {"type": "llm"},
            "input": asked,
        }
        yield (
            root
            | span
            | {"output": [{"index": 0, "message": reply}], "metadata": {"model": "m", "tools": TOOLS}}
        )


def weave():
    yield {
        "id": "root",
        "trace_id": "t",
        "op_name": "weave:///a/b/op/shop:1",
        "inputs": {"q": "Q"},
        "output": "A",
    }
    for n, (asked, reply) in STEPS:
        call = {"id": f"s{n}", "trace_id": "t", "parent_id": "root", "exception": None}
        yield call | {
            "op_name": "weave:///a/b/op/openai.chat.completions.create:1",
            "inputs": {"model": "m", "messages": asked, "tools": TOOLS},
            "output": {"choices": [{"message": reply}]},
        }


def agents():
    span = {"object": "trace.span", "trace_id": "t", "error": None}
    yield {"object": "trace", "id": "t", "workflow_name": "Agent workflow"}
    for n, (asked, reply) in STEPS:
        data = {"type": "generation", "input": asked, "output": [reply], "model": "m"}
        yield span | {"id": f"s{n}", "parent_id": "root", "span_data": data}
    yield span | {"id": "root", "span_data": {"type": "agent", "name": "shop"}}


def logfire():
    for n, (asked, reply) in STEPS:
        request = {"logfire.msg_template": "Chat", "request_data": {"model": "m", "messages": asked}}
        span = {"trace_id": "t", "span_id": f"s{n}", "service_name": "shop"}
        span |= {"attributes": request | {"gen_ai.request.model": "m", "response_data": {"message": reply}}}
        yield span | {"span_id": f"p{n}", "attributes": request | {"logfire.span_type": "pending_span"}}
        opening = request | {
            "logfire.span_type": "span",
            "request_data": request["request_data"] | {"stream": True},
        }
        yield span | {"span_id": f"o{n}", "attributes": opening}
        yield span


def logfire_agents():
    items = [*others.MESSAGES, {"type": "function_call", "call_id": "c"} | CALL["function"]]
    items += [{"type": "function_call_output", "call_id": "c", "output": "10-16"}]
    span = {"trace_id": "t", "span_id": "root"}
    yield span | {"attributes": {"logfire.msg_template": "Agent run: {name!r}", "name": "shop"}}
    call = {"logfire.msg_template": "Responses API", "gen_ai.request.model": "m"}
    for n, logged in enumerate(
        [
            {"input": others.MESSAGES, "output": REPLIES[:1], "request_data": {"messages": LOOP[:2]}},
            {"raw_input": items, "events": [*LOOP, REPLIES[1]]},
        ]
    ):
        yield span | {"span_id": f"s{n}", "parent_span_id": "root", "attributes": call | logged}


def jaeger():
    spans = [{"traceID": "t", "spanID": "root", "operationName": "shop", "tags": []}]
    for n, (asked, reply) in STEPS:
        tags = {
            "gen_ai.request.model": "m",
            "gen_ai.input.messages": asked,
            "gen_ai.output.messages": [reply],
        }
        tags = [{"key": k, "value": v if isinstance(v, str) else json.dumps(v)} for k, v in tags.items()]
        parent = [{"refType": "CHILD_OF", "spanID": "root"}]
        spans.append({"traceID": "t", "spanID": f"s{n}", "references": parent, "tags": tags})
    failed = spans[1] | {"traceID": "u", "tags": [*spans[1]["tags"], {"key": "error", "value": True}]}
    data = [{"traceID": "t", "spans": spans, "processes": {}}, {"traceID": "u", "spans": [failed]}]
    yield {"data": data, "total": 0, "limit": 0, "offset": 0, "errors": None}


@pytest.mark.parametrize("write", [braintrust, weave, agents, logfire, logfire_agents, jaeger])
def test_each_gives_the_turn_with_its_call(tmp_path, write):
    (turn,), rejects = read(tmp_path, list(write()))
    assert (turn.route, turn.model, turn.input, turn.output) == ("shop", "m", others.ASKED, others.ANSWER)
    assert [(call.name, call.args, call.result) for call in turn.tool_calls] == [
        ("hours", {"day": 7}, "10-16")
    ]
    assert rejects == ({"the model call failed": 1} if write is jaeger else {})


def test_braintrusts_root_spans_alone_are_a_table(tmp_path):
    assert [
        (turn.input, turn.output)
        for turn in read(tmp_path, [next(braintrust())], format="auto", columns={})[0]
    ] == [("Q", "A")]


def test_the_agents_sdks_responses_are_read_once_they_are_added_as_it_advises(tmp_path):
    span = {"object": "trace.span", "id": "s", "span_data": {"type": "response", "response_id": "r"}}
    assert "add `span_data.input` and `span_data.response`" in next(iter(read(tmp_path, [span])[1]))
    pair = exports.openai_responses("A", 2)
    span["span_data"] |= {"input": pair["request"]["input"], "response": pair["response"]}
    assert read(tmp_path, [span])[0][0].output == exports.ANSWER


@pytest.mark.parametrize(
    "output",
    [
        [{"index": 0, "message": REPLIES[0]}],
        [{"type": "function_call", "call_id": "c", "name": "hours", "arguments": '{"day": 7}'}],
        [{"type": "tool_use", "id": "c", "name": "hours", "input": {"day": 7}}],
    ],
)
def test_the_inside_of_a_body_in_a_cell_is_no_text(tmp_path, output):
    (turn,), _ = read(tmp_path, [others.row([[{"type": "human", "content": "Q"}]], output)])
    assert (turn.input, turn.output, turn.tool_calls[0].args) == ("Q", "", {"day": 7})


@pytest.mark.parametrize("room", [0, 3000, 10**9])
def test_turns_are_found_again_with_no_memory_of_the_scan(tmp_path, monkeypatch, room):
    remembered = read(tmp_path, list(agents()))
    monkeypatch.setattr(traces, "_MOST_PLANS_KEPT", 0)
    monkeypatch.setattr(traces, "_MOST_BYTES_KEPT", room)
    assert read(tmp_path, list(agents())) == remembered
