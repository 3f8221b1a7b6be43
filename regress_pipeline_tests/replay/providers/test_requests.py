import json
from pathlib import Path

import pytest

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.routes import Tool
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import CallFailed
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline_tests.replay.providers.calling import every_api, make, request, send

CLOSED = {
    "type": "object",
    "properties": {"n": {"type": "integer"}},
    "required": ["n"],
    "additionalProperties": False,
}
ASK, DONE = {"role": "user", "content": "where?"}, {"role": "assistant", "content": "Both sent."}
CALLS = [("a|1", {"n": 1}, "one"), ("a|2", {"n": 2}, "two")]
HISTORIES = [
    [ASK, {**DONE, "tool_calls": [{"name": "f", "args": a, "result": r} for _, a, r in CALLS]}],
    [
        ASK,
        {
            "role": "assistant",
            "reasoning_content": "hm",
            "tool_calls": [
                {"id": i, "function": {"name": "f", "arguments": json.dumps(a)}} for i, a, _ in CALLS
            ],
        },
        *({"role": "tool", "tool_call_id": i, "content": r} for i, _, r in reversed(CALLS)),
        DONE,
    ],
    [
        ASK,
        {"role": "assistant", "type": "reasoning", "encrypted_content": "hm"},
        *(
            {
                "role": "assistant",
                "type": "function_call",
                "call_id": i,
                "name": "f",
                "arguments": json.dumps(a),
            }
            for i, a, _ in CALLS
        ),
        *({"role": "tool", "type": "function_call_output", "call_id": i, "output": r} for i, _, r in CALLS),
        {"role": "assistant", "content": [{"type": "output_text", "text": "Both sent."}]},
    ],
    [
        ASK,
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "hm"},
                *({"type": "tool_use", "id": i, "name": "f", "input": a} for i, a, _ in CALLS),
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": i, "content": r} for i, _, r in CALLS],
        },
        DONE,
    ],
]


@every_api
def test_the_body_reaches_the_server_as_built(server, name):
    api, text = make(server, name), " {{x}} ${HOME}\r\n\x00é😀 "
    params = {"temperature": 0, "novel": {"a": [None]}}
    body = api.body(request(text, system="Be brief.", tools=[Tool(name="f")], params=params))
    send(api, body)
    (call,) = server.calls
    assert call.body.pop("include", None) == (
        ["reasoning.encrypted_content"] if name == "responses" else None
    )
    assert (call.body, call.message) == (body, text)
    assert params.items() <= body.items()
    assert body.get("store") is (None if name == "anthropic" else False)
    assert '"strict": true' not in json.dumps(body)


def test_params_merge_with_the_schema_and_null_leaves_a_key_out(server):
    params = {"text": {"verbosity": "low"}, "store": None}
    body = make(server, "responses").body(request(response_schema=CLOSED, params=params))
    assert "store" not in body
    assert (body["text"]["verbosity"], body["text"]["format"]["schema"]) == ("low", CLOSED)


@pytest.mark.parametrize(("schema", "strict"), [(CLOSED, True), ({**CLOSED, "required": []}, False)])
def test_only_a_schema_that_qualifies_is_strict(server, schema, strict):
    body = make(server, "chat").body(request(response_schema=schema))
    assert body["response_format"]["json_schema"] == {"name": "response", "schema": schema, "strict": strict}


def test_anthropic_gets_closed_objects_and_bounds_as_prose(server):
    schema = {"type": "object", "properties": {"maximum": {"type": "integer", "maximum": 5}}}
    body = make(server, "anthropic").body(request(response_schema=schema))
    assert body["output_config"]["format"]["schema"] == {
        "type": "object",
        "properties": {"maximum": {"type": "integer", "description": '{"maximum": 5}'}},
        "additionalProperties": False,
    }
    assert schema["properties"]["maximum"]["maximum"] == 5


@every_api
def test_a_conversation_gives_one_body_however_it_was_logged(server, name):
    first, *others = [make(server, name).body(request(history=history)) for history in HISTORIES]
    assert others == [first] * 3
    text = json.dumps(first)
    assert text.count("call00001") == text.count("call00002") == 2
    assert text.index('"one"') < text.index('"two"') < text.index("Both sent.")
    assert "hm" not in text


def test_anthropic_gets_system_messages_and_images_its_own_way(server):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
    history = [{"role": "system", "content": "Logged."}, {"role": "user", "content": [image]}]
    body = make(server, "anthropic").body(request(history=history, system="Route."))
    assert [block["text"] for block in body["system"]] == ["Route.", "Logged."]
    source = {"type": "base64", "media_type": "image/png", "data": "AA=="}
    assert body["messages"][0]["content"] == [{"type": "image", "source": source}]


@every_api
@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "user", "content": [{"type": "input_audio"}]}, "`input_audio`"),
        ({"role": "tool", "tool_call_id": "x", "content": "r"}, "result with no call"),
        ({"role": "assistant", "tool_calls": [{"name": "f"}]}, "call with no result"),
        ({"role": "user", "parts": [{"text": "x"}]}, "not under `content`"),
    ],
)
def test_history_that_cannot_be_translated_fails_the_case(server, name, message, cause):
    with pytest.raises(CallFailed, match=cause) as failed:
        make(server, name).body(request(history=[message]))
    assert type(failed.value) is CallFailed


IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
ODD_HISTORY = [
    {"role": "developer", "content": "Logged."},
    {"role": "human", "content": [{"type": "text", "text": "é"}, {"type": "text", "text": "😀"}, IMAGE]},
    {"role": "ai", "content": "Looking.", "function_call": {"name": "f", "arguments": '{"n":1.0}'}},
    {"role": "function", "name": "f", "content": None},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "g", "input": {}}]},
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "t", "content": [{"type": "row"}], "is_error": True},
            {"type": "text", "text": "And?"},
        ],
    },
    {"role": "assistant", "content": [{"text": "a structured reply"}, "b"]},
]
FIRST_RELEASES_DIGESTS = {
    "chat": ["790bd42fe3495c40", "c32991c771846e70", "49fe4a3f13837ec5"],
    "responses": ["94b6c1a00f78a172", "11bf92cdf7793bd2", "94ccc35973b13286"],
    "anthropic": ["7dd2230c021df050", "8f97ad5e29b62515", "8ac681a69b6a7b57"],
    "python": ["f2a5aaa3da4de1dd", "ae949b1374922636", "77a6ca9a170bffad"],
}


@pytest.mark.parametrize(("name", "digests"), FIRST_RELEASES_DIGESTS.items())
def test_bodies_are_those_under_which_the_first_release_stored_replies(server, name, digests):
    """A body that changes has every stored reply to it bought again. Mend the code, not these digests."""
    function = ModelConfig(provider="python", function="agent:run")
    api = api_of(Path(), function) if name == "python" else make(server, name)
    bodies = [api.body(request(history=h, system="Be brief.")) for h in ([], HISTORIES[3], ODD_HISTORY)]
    assert [jsontext.digest(body)[:16] for body in bodies] == digests
