import copy
import csv
import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.logs.reader import reader_for
from regress_pipeline.logs.rejects import Rejects
from regress_pipeline_tests.logs.formats import exports
from regress_pipeline_tests.logs.formats.exports import ANSWER, FORMATS, STEPS, read, read_file


def expected(key):
    return {
        "request_id": f"{key}-0",
        "ts": "2026-01-05T08:00:00.000+00:00",
        "route": "orders",
        "input": exports.question(key),
        "output": ANSWER,
        "history": exports.EARLIER,
        "tool_calls": [
            {"name": name, "args": {"order": key}, "result": exports.result(key, step), "round": step}
            for step, name in enumerate(["find", "track"])
        ],
        "tags": [],
        "system": exports.SYSTEM,
        "tools": exports.TOOLS,
        "model": exports.MODEL,
    }


def plain(turns):
    return [{k: v for k, v in turn.as_json().items() if k != "latency_ms"} for turn in turns]


def calls(write, keys="A"):
    return [write(key, step) for key in keys for step in STEPS]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("name", FORMATS)
def test_shuffled_calls_become_the_same_turns_in_every_format(tmp_path, name, named):
    records = calls(FORMATS[name], "ABCD")
    random.Random(name).shuffle(records)
    turns, rejects = read(tmp_path, records, format=name if named else "auto")
    assert (plain(turns), rejects) == ([expected(key) for key in "ABCD"], {})


def test_one_file_may_mix_apis(tmp_path):
    records = (
        calls(exports.anthropic, "A") + calls(exports.openai_responses, "B") + calls(exports.openai_chat, "C")
    )
    assert plain(read(tmp_path, records)[0]) == [expected(key) for key in "ABC"]


@pytest.mark.parametrize(
    "spell",
    [str.upper, lambda name: name.replace("_", " ").title(), lambda name: name.replace("_", "").upper()],
)
def test_a_trace_table_s_header_may_be_in_any_case(tmp_path, spell):
    rows = [
        row | {"tool_definitions": json.dumps(row["tool_definitions"])} for row in calls(exports.langfuse)
    ]
    rows[1]["type"] = "Generation"
    with (tmp_path / "log.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([map(spell, rows[0]), *(row.values() for row in rows)])
    assert plain(read_file(tmp_path / "log.csv")[0]) == [expected("A")]


@pytest.mark.parametrize("name", ["log.csv", "log.parquet", "log.json.gz", "page.json", "trace.json"])
def test_langfuse_exports_read_alike_in_every_container(tmp_path, name):
    rows = [
        row | {"tool_definitions": json.dumps(row["tool_definitions"])} for row in calls(exports.langfuse)
    ]
    path = tmp_path / name
    if name == "log.csv":
        with path.open("w", newline="") as stream:
            csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])
    elif name == "log.parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif name == "log.json.gz":
        path.write_bytes(gzip.compress(json.dumps(rows, indent=2).encode()))
    else:
        path.write_text(json.dumps({"data" if name == "page.json" else "observations": rows}, indent=2))
    assert plain(read_file(path)[0]) == [expected("A")]


def test_a_phoenix_data_frame_is_read(tmp_path):
    row = {
        "context.span_id": "s",
        "span_kind": "LLM",
        "attributes.llm.input_messages": [{"message.role": "user", "message.content": "Hi"}],
        "attributes.llm.output_messages": [
            {"message.role": "assistant", "message.tool_calls": [{"tool_call.function.name": "find"}]}
        ],
    }
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "spans.parquet")
    [turn], _ = read_file(tmp_path / "spans.parquet")
    assert (turn.input, [call.name for call in turn.tool_calls]) == ("Hi", ["find"])


def test_indexed_gen_ai_attributes_are_read(tmp_path):
    attributes = {
        "llm.request.type": "chat",
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": '{"role": "system"}',
        "gen_ai.completion.0.tool_calls.0.name": "find",
        "gen_ai.completion.0.tool_calls.0.arguments": '{"order": "A"}',
        "llm.request.functions.0.name": "find",
    }
    [turn], _ = read(tmp_path, [exports.otlp("t", "s", attributes)])
    assert (turn.input, turn.tool_calls[0].args, turn.tools[0].name) == (
        '{"role": "system"}',
        {"order": "A"},
        "find",
    )


def test_the_last_call_alone_still_gives_the_tools_and_the_first_alone_the_choice(tmp_path):
    (cut, whole), _ = read(tmp_path, [exports.otel("A", 0), exports.otel("B", 2)])
    assert [call.as_json() for call in cut.tool_calls] == [
        {"name": "find", "args": {"order": "A"}, "round": 0}
    ]
    assert plain([whole])[0]["tool_calls"] == expected("B")["tool_calls"]
    assert whole.latency_ms is None


def test_calls_that_reuse_ids_or_have_none_are_linked_by_their_messages(tmp_path):
    for replacement in ("call_0", ""):
        lines = [json.dumps(record) for record in calls(exports.openai_chat, "AB")]
        for key, step in ((key, step) for key in "AB" for step in STEPS):
            lines = [line.replace(f"use-{key}-{step}", replacement) for line in lines]
        assert plain(read(tmp_path, lines[::-1])[0]) == [expected("A"), expected("B")]


def test_history_that_the_provider_kept_is_rebuilt_or_the_turn_is_rejected(tmp_path):
    records = calls(exports.openai_responses)
    for step in STEPS[1:]:
        request = records[step]["request"]
        request |= {"input": request["input"][-1:], "previous_response_id": f"A-{step - 1}"}
    thanks = copy.deepcopy(records[-1])
    thanks["request"] |= {"input": "Thanks", "previous_response_id": "A-2"}
    thanks["response"]["id"] = "B"
    (turn, later), _ = read(tmp_path, [thanks, *records])
    assert plain([turn]) == [expected("A")]
    assert (later.input, later.tool_calls) == ("Thanks", [])
    chat = exports.openai_chat("A", 2)["request"]["messages"][1:]
    assert [message.as_json() for message in later.history] == [
        *chat,
        {"role": "assistant", "content": ANSWER},
    ]
    assert read(tmp_path, [thanks]) == ([], {"the conversation's earlier messages are not in the file": 1})


def test_the_route_comes_from_spans_above_the_call_wherever_they_stand(tmp_path):
    records = [*calls(exports.otel), exports.otlp("A", "root", {"app.feature": "returns"}, name="POST /chat")]
    [turn], _ = read(tmp_path, records)
    assert (turn.route, turn.latency_ms) == ("POST /chat", 750)
    for field, route in [
        ("app.feature", "returns"),
        ("attributes.app.feature", "returns"),
        ("resource.service.name", "orders"),
        ("absent", "default"),
    ]:
        assert read(tmp_path, records, route_field=field)[0][0].route == route


def test_other_spans_are_counted_apart_from_rejects(tmp_path):
    records = [
        *calls(exports.otel),
        exports.otel("A", 0, spanId="root", parentSpanId=""),
        exports.otlp("A", "db", {"db.system": "sqlite"}),
        exports.otlp("A", "e", {"gen_ai.operation.name": "embeddings"}),
        exports.otel("B", 0, status={"code": "STATUS_CODE_ERROR"}),
        exports.otlp("C", "c", {"gen_ai.operation.name": "chat"}),
    ]
    turns, rejects = read(tmp_path, records)
    assert plain(turns) == [expected("A")]
    assert rejects == {"the model call failed": 1, "the messages were not recorded": 1}
    file = exports.described(tmp_path / "log.jsonl")
    reader = reader_for(file, LogsConfig(paths=["log.jsonl"]))
    list(reader.scan(file, counted := Rejects()))
    assert counted.passed_over == {
        "a span that repeats the model call of another": 1,
        "not a chat call": 1,
        "an embedding call": 1,
    }


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"status": "failure"}, "the model call failed"),
        ({"messages": [{"role": "user", "content": "redacted-by-litellm"}]}, "the messages are redacted"),
        ({"messages": "{}"}, "the messages were not recorded"),
        ({"messages": '[{"role": "user", "cont'}, "the messages are JSON that is cut short or malformed"),
        ({"messages": "system: Be brief.\nuser: Hi"}, "the messages were flattened into one text"),
        ({"messages": [{"role": "system", "content": "Go"}]}, "there is no user message"),
        ({"response": None}, "the reply was not recorded"),
        (
            {
                "messages": [
                    {"role": "user", "content": "Hi"},
                    {"role": "assistant", "content": [{"type": "image"}]},
                ]
            },
            "a reply, or a tool's result within the turn, holds an image or a file",
        ),
    ],
)
def test_an_unusable_call_is_counted_by_cause(tmp_path, change, cause):
    turns, rejects = read(tmp_path, [exports.litellm("B", 2) | change, "{broken", *calls(exports.litellm)])
    assert (plain(turns), rejects) == ([expected("A")], {cause: 1, "not JSON": 1})


@pytest.mark.parametrize("name", FORMATS)
def test_no_value_in_any_field_stops_the_rest_or_is_quoted(tmp_path, name):
    def damaged(value):
        if isinstance(value, dict | list) and value and rng.random() < 0.85:
            key = rng.choice(list(value)) if isinstance(value, dict) else rng.randrange(len(value))
            value[key] = damaged(value[key])
            return value
        return rng.choice([None, 7, 10**400, True, "planted", [], ["planted"], [[1]], {"planted": {}}, '{"a'])

    rng = random.Random(name)
    records = [damaged(copy.deepcopy(FORMATS[name](f"X{n}", n % 3))) for n in range(200)]
    turns, rejects = read(tmp_path, [*records, *calls(FORMATS[name])])
    assert expected("A") in plain(turns)
    assert "planted" not in str(rejects)


def test_streams_are_put_together(tmp_path):
    def chunk(delta, finish=None):
        return {"id": "A", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    chunks = [
        chunk(
            {"tool_calls": [{"index": 0, "id": "u", "function": {"name": "find", "arguments": '{"order"'}}]}
        ),
        chunk({"tool_calls": [{"index": 0, "function": {"arguments": ': "A"}'}}]}, "tool_calls"),
    ]
    events = [
        {"type": "message_start", "message": {"id": "B", "role": "assistant", "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": "find"}},
        {"type": "content_block_delta", "index": 0, "delta": {"partial_json": '{"order"'}},
        {"type": "content_block_delta", "index": 0, "delta": {"partial_json": ': "A"}'}},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
    ]
    streams = [chunks, "".join(f"data: {json.dumps(event)}\n\n" for event in events), chunks[:1]]
    turns, rejects = read(tmp_path, [exports.openai_chat("A", 0) | {"response": s} for s in streams])
    assert [turn.tool_calls[0].args for turn in turns] == [{"order": "A"}] * 2
    assert rejects == {"the reply's stream ended early": 1}


@pytest.mark.parametrize(
    "answer",
    ['{"label": "refund"}', '{"type": "refund", "id": 4}', '["a", "b"]', '[{"type": "x"}]', "[]", "{}"],
)
def test_a_structured_answer_stays_the_output(tmp_path, answer):
    [turn], _ = read(tmp_path, [exports.langfuse("A", 2) | {"output": answer}])
    assert turn.output == answer


def test_a_reply_that_the_app_began_is_whole(tmp_path):
    record = exports.anthropic("A", 2)
    record["request"]["messages"].append({"role": "assistant", "content": "Answer: "})
    assert read(tmp_path, [record])[0][0].output == f"Answer: {ANSWER}"


def test_a_call_with_no_id_gets_one_that_its_line_does_not_change(tmp_path):
    record = exports.openai_chat("A", 2)
    del record["response"]["id"]
    assert read(tmp_path, [record])[0] == read(tmp_path, ["", "{broken", record])[0] != []


def test_an_unknown_format_is_an_error_that_names_the_settings(tmp_path):
    with pytest.raises(RegressError, match=r"log.jsonl: .*`logs.format`.*`logs.columns`") as error:
        read(tmp_path, [{"some_key": "planted"}])
    assert "planted" not in str(error.value)


@pytest.mark.parametrize("name", ["log.jsonl", "log.json", "log.jsonl.gz"])
def test_our_own_format_is_read_in_any_container(tmp_path, name):
    records = [{"request_id": f"t{n}", "input": {"messages": []}, "output": "A"} for n in range(3)]
    text = json.dumps(records) if name == "log.json" else "\n".join(map(json.dumps, records))
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    assert [turn.request_id for turn in read_file(tmp_path / name)[0]] == ["t0", "t1", "t2"]


def test_a_result_finds_its_call_when_the_log_gives_them_different_ids(tmp_path):
    record = exports.openai_chat("A", 2)
    record["request"]["messages"][-1]["tool_call_id"] = "another"
    assert plain(read(tmp_path, [record])[0])[0]["tool_calls"] == expected("A")["tool_calls"]


def test_calls_that_each_have_their_own_trace_are_still_one_turn(tmp_path):
    records = [record | {"trace_id": record["id"]} for record in calls(exports.langfuse, "AB")]
    assert plain(read(tmp_path, records)[0]) == [expected("A"), expected("B")]
