"""A body is read wherever it stands, or rejected. It is never a question or an answer."""

import json

import pytest

from regress_pipeline_tests.logs.formats import others
from regress_pipeline_tests.logs.formats.exports import read
from regress_pipeline_tests.logs.formats.others import ANSWER, ASKED, CHAT, CONVERSE, GEMINI, RECORDS
from regress_pipeline_tests.projects import live_project, write_lines

HOLDERS = [others.pair, others.langfuse, others.row]


def chunks(*deltas, finish="tool_calls"):
    return [{"choices": [{"delta": d}]} for d in deltas] + [
        {"choices": [{"delta": {}, "finish_reason": finish}]}
    ]


@pytest.mark.parametrize(
    "record", [*RECORDS.values(), *(hold(*bodies) for hold in HOLDERS for bodies in (CHAT, CONVERSE, GEMINI))]
)
def test_every_format_gives_the_same_turn(tmp_path, record):
    turns, rejects = read(tmp_path, [record])
    assert ([(turn.input, turn.output) for turn in turns], rejects) == ([(ASKED, ANSWER)], {})


@pytest.mark.parametrize("hold", HOLDERS)
@pytest.mark.parametrize(
    "response",
    [
        {"choices": [{"message": {"role": "assistant", "content": "From"}, "finish_reason": "length"}]},
        CONVERSE[1] | {"stopReason": "guardrail_intervened"},
        {"error": {"message": "Overloaded", "type": "server_error"}},
        {"choices": [{"message": {"role": "assistant", "content": "From ten... [truncated]"}}]},
        {"choices": [{"message": {"role": "assistant", "content": "[REDACTED]"}}]},
        {"generation": ANSWER, "generation_token_count": 4},
        {"generations": [{"text": ANSWER, "finish_reason": "COMPLETE"}]},
        {"role": "assistant", "content": [], "stop_reason": "refusal"},
        *({"candidates": [GEMINI[1]["candidates"][0] | {"finishReason": why}]} for why in (2, 9, "LANGUAGE")),
        chunks({"content": "From"}, finish=None),
    ],
)
def test_a_failed_cut_masked_or_unknown_reply_is_rejected(tmp_path, hold, response):
    turns, rejects = read(tmp_path, [hold(*CHAT), hold(CHAT[0], response) | {"id": "other"}])
    assert ([turn.output for turn in turns], sum(rejects.values())) == ([ANSWER], 1)


@pytest.mark.parametrize("index", [{"index": 0}, {}])
def test_streamed_calls_with_one_index_or_none_stay_apart(tmp_path, index):
    pieces = [
        {"id": key, "function": {"name": "find", "arguments": json.dumps({"q": key})}} | index for key in "ab"
    ]
    stream = chunks({"content": [{"type": "text", "text": "Wait."}]}, *({"tool_calls": [p]} for p in pieces))
    ((turn,), _) = read(tmp_path, [others.pair(CHAT[0], stream)])
    assert (turn.output, [call.args for call in turn.tool_calls]) == ("Wait.", [{"q": "a"}, {"q": "b"}])


@pytest.mark.parametrize(
    ("part", "inputs"), [({"text": ASKED, "new": 1}, [ASKED]), ({"text": None}, []), ({}, [])]
)
def test_a_part_is_never_the_question_as_json(tmp_path, part, inputs):
    turns, _ = read(tmp_path, [others.pair({"messages": [{"role": "user", "content": [part]}]}, CONVERSE[1])])
    assert [turn.input for turn in turns] == inputs


def test_other_json_in_an_invocation_log_is_no_structured_answer(tmp_path):
    record = RECORDS["bedrock"] | {"output": {"outputBodyJson": {"choices": [{"text": ANSWER}]}}}
    assert read(tmp_path, [record]) == ([], {"the reply is a body of an unknown API, which is not read": 1})


@pytest.mark.parametrize(
    "inputs",
    [
        {
            "messages": [
                *others.MESSAGES,
                {"role": "assistant", "content": ""},
                {"role": "user", "content": ""},
            ]
        },
        {"messages": others.MESSAGES, "config": {"tools": ["<function hours at 0x7f98>"]}},
    ],
)
def test_a_tool_loop_that_the_tracer_left_out_is_no_plain_answer(tmp_path, inputs):
    turns, rejects = read(tmp_path, [RECORDS["langsmith"] | {"inputs": inputs}])
    assert not turns and "not recorded" in next(iter(rejects))


def test_the_calls_that_googles_sdk_ran_are_read_from_its_response(tmp_path):
    history = [
        *GEMINI[0]["contents"],
        {"role": "model", "parts": [{"function_call": {"name": "hours", "args": {}}}]},
        {"role": "user", "parts": [{"function_response": {"name": "hours", "response": {"from": 10}}}]},
    ]
    response = GEMINI[1] | {"automatic_function_calling_history": history}
    (turn,), _ = read(tmp_path, [others.pair(GEMINI[0], response)])
    assert [(call.name, call.result) for call in turn.tool_calls] == [("hours", '{"from": 10}')]


def test_vertex_numbers_are_read_as_what_they_stand_for(tmp_path):
    tool = {"name": "hours", "parameters": {"type": 6, "properties": {"type": {"type": 1}}}}
    request = GEMINI[0] | {"tools": [{"functionDeclarations": [tool]}], "generationConfig": {"topK": 2.0}}
    response = {"candidates": [GEMINI[1]["candidates"][0] | {"finishReason": 1}]}
    (turn,), _ = read(tmp_path, [others.pair(request, response)])
    assert turn.tools[0].parameters == {"type": "object", "properties": {"type": {"type": "string"}}}
    assert json.dumps(turn.settings) == '{"top_k": 2}'


@pytest.mark.parametrize(("written", "kept"), [(4, 1), (5, 0)])
def test_with_no_finish_reason_mlflows_count_of_tokens_shows_a_cut(tmp_path, written, kept):
    attributes = {
        "mlflow.spanType": "CHAT_MODEL",
        "mlflow.spanInputs": CHAT[0] | {"max_tokens": 5},
        "mlflow.spanOutputs": {"choices": [{"message": {"role": "assistant", "content": ANSWER}}]},
        "mlflow.chat.tokenUsage": {"output_tokens": written},
    }
    span = {"span_id": "s", "attributes": {key: json.dumps(value) for key, value in attributes.items()}}
    assert len(read(tmp_path, [{"data": {"spans": [span]}}])[0]) == kept


def test_training_data_is_read_as_what_was_asked(tmp_path):
    said = [
        {"role": m["role"], "content": [{"type": "text", "value": m["content"]}]}
        for m in RECORDS["messages"]["messages"]
    ]
    records = [
        {"instruction": "Translate this.", "input": "Bonjour", "output": "Hello"},
        {"messages": said, "label": False},
        RECORDS["messages"] | {"images": ["door.jpg"]},
    ]
    (translated, disliked), rejects = read(tmp_path, records)
    assert (translated.input, translated.output) == ("Translate this.\nBonjour", "Hello")
    assert (disliked.input, disliked.feedback) == (ASKED, "down")
    assert "its images" in next(iter(rejects))


LINE = json.dumps(others.pair(*CHAT))
FAILED = others.pair(CHAT[0], {"error": {"message": "Overloaded", "type": "server_error"}})


@pytest.mark.parametrize(
    "lines",
    [
        [{"events": [{"timestamp": 1, "message": LINE}]}],
        [{"id": "x", "attributes": {"attributes": json.loads(LINE)}}],
        [f"2026-01-05 10:00:00 [INFO] app: {LINE}"],
        [LINE, *[FAILED] * 5],
        [{"request_id": "r", "input": ASKED, "output": ANSWER, "latency_ms": "slow"}],
    ],
    ids=["CloudWatch", "Datadog", "prefix", "outage", "optional field"],
)
def test_init_needs_no_setting_and_shows_the_case(tmp_path, regress, lines):
    write_lines(tmp_path / "app.log", lines)
    done = regress("init", "app.log", "--no-names")
    assert done.code == 0 and f"input   {ASKED}" in done.out and f"output  {ANSWER}" in done.out, done.text


def test_the_users_own_function_reads_anything_else(tmp_path, regress):
    write_lines(tmp_path / "log.jsonl", [{"said": [ASKED, ANSWER]}])
    refused = regress("init", "log.jsonl", "--no-names")
    assert refused.code == 2 and "said" in refused.err and "module:function" in refused.err

    (tmp_path / "our_logs.py").write_text("def turns(r): return [dict(zip(('input', 'output'), r['said']))]")
    assert f"output  {ANSWER}" in regress("init", "log.jsonl", "--no-names", "--format", "our_logs:turns").out


def test_a_logs_own_settings_reach_no_file(tmp_path, regress):
    turn = {"request_id": "r", "input": ASKED, "output": ANSWER, "settings": {"owner": "sam@corp.io"}}
    write_lines(tmp_path / "log.jsonl", [turn])
    assert regress("init", "log.jsonl", "--no-names").code == 0
    written = [tmp_path / "regress.yaml", *(path for path in tmp_path.glob("data/**/*") if path.is_file())]
    assert [path.name for path in written if b"sam@corp.io" in path.read_bytes()] == []


def test_a_workbook_is_to_be_saved_as_csv(tmp_path, regress):
    (tmp_path / "log.xlsx").write_bytes(b"PK\x03\x04\xff\xfe")
    assert "Save its sheet as CSV" in regress("init", "log.xlsx", "--no-names").err


def test_messages_as_a_datasets_input_are_messages(tmp_path, regress, server):
    earlier = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    live_project(tmp_path, server, [{"input": [*earlier, *others.MESSAGES]}])
    assert regress("compare").code == 0
    assert server.calls[0].body["messages"] == [*earlier, *others.MESSAGES]
