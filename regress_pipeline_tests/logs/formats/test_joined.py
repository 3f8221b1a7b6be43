"""Logs in which one call is spread over several records: batches' files, and a message on each line."""

import json

import pytest

from regress_pipeline_tests.logs.formats.exports import read, read_file
from regress_pipeline_tests.projects import write_lines


def request(key, text):
    body = {"model": "m", "messages": [{"role": "user", "content": text}]}
    return {"custom_id": key, "method": "POST", "url": "/v1/chat/completions", "body": body}


def result(key, text, status=200):
    body = {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]}
    return {
        "id": f"b-{text}",
        "custom_id": key,
        "response": {"status_code": status, "body": body},
        "error": None,
    }


def drawn(root, regress, files):
    for name, lines in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        write_lines(root / name, lines)
    done = regress("init", *files, "--no-names")
    golden = root / "data/datasets/golden-v1.0.0.jsonl"
    cases = map(json.loads, golden.read_text().splitlines()) if done.code == 0 else ()
    return {case["input"]: case["expect"]["output"] for case in cases}, " ".join(done.text.split())


@pytest.mark.parametrize(
    "names",
    [
        ("may_input.jsonl", "may_output.jsonl", "june_input.jsonl", "june_output.jsonl"),
        ("a/asked.jsonl", "a/file-1.jsonl", "b/asked.jsonl", "b/file-2.jsonl"),
    ],
)
def test_each_batchs_results_meet_its_own_requests(tmp_path, regress, names):
    lines = [
        [request("0", "Q0"), request("1", "Q1"), request("2", "Q2")],
        [result("2", "A2", 500), result("1", "A1"), result("0", "A0")],
        [request("0", "Q3"), request("1", "Q4"), request("2", "Q5")],
        [result("0", "A3"), {"custom_id": "1", "response": None, "error": {"code": "batch_expired"}}],
    ]
    cases, said = drawn(tmp_path, regress, dict(zip(names, lines, strict=True)))
    assert cases == {"Q0": "A0", "Q1": "A1", "Q3": "A3"}
    assert "2 log lines rejected: the model call failed" in said


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"out.jsonl": [result("0", "A")]}, "name the batch's input file too"),
        ({"in.jsonl": [request("0", "Q")]}, "read with the batch's file of results"),
        (
            {"a.jsonl": [request("0", "Q")], "b.jsonl": [request("0", "R")], "c.jsonl": [result("0", "A")]},
            "a folder of their own",
        ),
    ],
)
def test_half_a_batch_or_an_unclear_one_is_refused_with_the_way_forward(tmp_path, regress, files, advice):
    cases, said = drawn(tmp_path, regress, files)
    assert not cases and advice in said


def test_anthropics_batches_are_read_too(tmp_path):
    message = {
        "id": "msg",
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": "A"}],
    }
    records = [{"custom_id": key, "params": request(key, "Q")["body"]} for key in "01"]
    records += [{"custom_id": "0", "result": {"type": "succeeded", "message": message}}]
    turns, rejects = read(tmp_path, [*records, {"custom_id": "1", "result": {"type": "expired"}}])
    assert ([(t.input, t.output) for t in turns], rejects) == ([("Q", "A")], {"the model call failed": 1})


def exchanges(turns):
    return sorted((turn.input, turn.output, len(turn.history)) for turn in turns)


@pytest.mark.parametrize("key", ["conversation_id", "Thread ID", "case_id"])
@pytest.mark.parametrize("step", [1, -1])
def test_interleaved_conversations_in_a_table_stay_apart(tmp_path, key, step):
    said = [
        "a,user,Q1",
        "b,user,Q2",
        "b,bot,A2",
        "a,bot,A1",
        "a,user,Q3",
        "a,bot,A3",
        "a,bot,More",
        "b,user,Q4",
    ]
    rows = [f"{n},{row},2026-01-05 10:00:0{n}" for n, row in enumerate(said)]
    (tmp_path / "log.csv").write_text("\n".join([f"id,{key},sender,text,created_at", *rows[::step]]))
    turns, _ = read_file(tmp_path / "log.csv")
    assert exchanges(turns) == [("Q1", "A1", 0), ("Q2", "A2", 0), ("Q3", "A3\n\nMore", 2)]


def test_an_unknown_speaker_is_not_dropped_from_a_history(tmp_path):
    said = [("user", "Q1"), ("bot", "A1"), ("operator", "Sorry"), ("user", "Q2"), ("bot", "A2")]
    turns, rejects = read(tmp_path, [{"sender": who, "text": text} for who, text in said])
    assert (exchanges(turns), rejects["a message has an unknown role"]) == ([("Q1", "A1", 0)], 1)


def line(key, parent, role, content, **more):
    message = {"role": role, "content": content} | more
    return {"type": role, "uuid": key, "parentUuid": parent, "sessionId": "s", "message": message}


def test_an_agents_session_keeps_its_tool_loops_branches_and_faults(tmp_path):
    use = {"type": "tool_use", "name": "count", "input": {}}
    records = [
        {"type": "summary", "summary": "Counting"},
        line("1", None, "user", "Q1"),
        line("2", "1", "assistant", [{"type": "thinking", "thinking": "Hm", "signature": "x"}]),
        line("3", "2", "assistant", [use | {"id": "a"}]),
        line("4", "3", "assistant", [use | {"id": "b"}]),
        line("5", "3", "user", [{"type": "tool_result", "tool_use_id": "a", "content": "1"}]),
        line("6", "4", "user", [{"type": "tool_result", "tool_use_id": "b", "content": "2"}]),
        line("7", "6", "assistant", "A1", model="m"),
        line("8", "7", "user", "Q2"),
        line("9", "8", "assistant", "A", stop_reason="max_tokens"),
        line("10", "7", "user", "Q2, edited"),
        line("11", "10", "assistant", "A2"),
    ]
    turns, rejects = read(tmp_path, records)
    assert exchanges(turns) == [("Q1", "A1", 0), ("Q2, edited", "A2", 5)]
    first = next(turn for turn in turns if turn.input == "Q1")
    assert ([(call.result, call.round) for call in first.tool_calls], first.model) == (
        [("1", 0), ("2", 0)],
        "m",
    )
    assert rejects == {"the reply was cut short at its token limit": 1}


def test_a_persons_role_does_not_make_a_row_a_message(tmp_path, regress):
    rows = [{"role": "customer", "message": "Q", "response": "A"}]
    assert drawn(tmp_path, regress, {"log.jsonl": rows})[0] == {"Q": "A"}


def test_lists_of_messages_under_an_unknown_key_are_not_run_together(tmp_path, regress):
    chat = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]
    assert "no log format" in drawn(tmp_path, regress, {"log.jsonl": [{"chat": chat}] * 2})[1]
