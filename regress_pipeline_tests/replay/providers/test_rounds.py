import pytest

from regress_pipeline_tests.loopback import Raw, Say
from regress_pipeline_tests.replay.providers.calling import every_api, make, request, run, send


@every_api
def test_a_reply_has_well_formed_text_its_model_and_its_tokens(server, name):
    server.answer = lambda call: Say("half \ud83d", model="m-1")
    answer = send(make(server, name))
    assert (answer.text, answer.model, answer.unfinished) == ("half \ufffd", "m-1", None)
    assert answer.usage == {"input_tokens": 100, "output_tokens": 20}


@every_api
@pytest.mark.parametrize(
    ("finish", "why"),
    [("length", "cut short"), ("filtered", "filter"), ("refusal", "refused"), ("odd", "`odd`")],
)
def test_an_unfinished_reply_says_why(server, name, finish, why):
    server.answer = lambda call: Say(finish=finish)
    expected = "refused" if (name, finish) == ("anthropic", "filtered") else why
    assert expected in send(make(server, name)).unfinished


@every_api
def test_tool_results_go_back_and_bad_arguments_stay_raw(server, name):
    server.answer = lambda call: Say(calls=[("f", {"n": 1}), ("g", '{"n": ')])
    api = make(server, name)
    first = send(api)
    assert [(call.name, call.args) for call in first.calls] == [("f", {"n": 1}), ("g", '{"n": ')]
    send(api, api.continued(api.body(request()), first, ["text", {"a": 1}]))
    assert server.calls[-1].results == ["text", '{"a": 1}']


def test_thinking_goes_back_unchanged_and_cached_tokens_count_as_input(server):
    blocks = [
        {"type": "thinking", "thinking": "t", "signature": "s"},
        {"type": "tool_use", "id": "1", "name": "f", "input": {}},
    ]
    usage = {"input_tokens": 1, "cache_read_input_tokens": 10, "output_tokens": 2}
    server.answer = lambda call: Raw(200, {"content": blocks, "stop_reason": "tool_use", "usage": usage})
    api = make(server, "anthropic")
    first = send(api)
    assert first.usage == {"input_tokens": 11, "output_tokens": 2, "cache_read_tokens": 10}
    assert api.continued(api.body(request()), first, ["r"])["messages"][1]["content"] == blocks


def test_reasoning_items_go_back_unchanged(server):
    output = [
        {"type": "reasoning", "encrypted_content": "e"},
        {"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"},
    ]
    server.answer = lambda call: Raw(200, {"output": output, "status": "completed"})
    api = make(server, "responses")
    assert api.continued(api.body(request()), send(api), ["r"])["input"][1:3] == output


@every_api
def test_a_retirement_date_is_read_and_a_failed_look_up_is_nothing(server, name):
    server.models["org/m"] = {"retires_at" if name == "anthropic" else "shutdown_date": "2027-01-14"}
    api = make(server, name)
    assert run(api, lambda: api.retirement("org/m")) == "retires on 2027-01-14"
    assert run(api, lambda: api.retirement("other")) is None
