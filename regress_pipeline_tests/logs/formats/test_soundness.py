"""No format lets a failed or cut call, or a tool turn without its tools, pass for a whole answer."""

import json

import pytest

from regress_pipeline_tests.logs.formats import exports, others
from regress_pipeline_tests.logs.formats.exports import read
from regress_pipeline_tests.logs.formats.others import ANSWER, ASKED, CHAT, RECORDS
from regress_pipeline_tests.projects import write_lines

FAILED, CUT = "the model call failed", "the reply was cut short at its token limit"
MARKED, NO_CALLS = "the logger cut the messages short", "the tool calls were not recorded"
ROW = {"request_id": "r", "input": ASKED, "output": ANSWER}
PLAIN = {
    "own": (ROW, {}),
    "table": ({"q": ASKED, "a": ANSWER}, {"columns": {"input": "q", "output": "a"}}),
    "pair": (others.pair(*CHAT), {}),
    "langfuse": (others.langfuse(*CHAT), {}),
    "litellm": (exports.litellm("A", 2), {}),
    **{name: (RECORDS[name], {}) for name in ("langsmith", "bedrock", "messages")},
}
CUT_BODY = {"choices": [{"message": {"role": "assistant", "content": ANSWER}, "finish_reason": "length"}]}


@pytest.mark.parametrize(("record", "settings"), PLAIN.values(), ids=PLAIN)
@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"response_status": 429}, FAILED),
        ({"httpStatusCode": "503"}, FAILED),
        ({"metadata": json.dumps({"http": {"status": 500}})}, FAILED),
        ({"outcome": "timeout"}, FAILED),
        ({"success": False}, FAILED),
        ({"error_message": "Overloaded"}, FAILED),
        ({"raw": CUT_BODY}, CUT),
        ({"vendor_said": json.dumps(CUT_BODY)}, CUT),
        ({"vendor_said": repr(CUT_BODY)}, CUT),
        ({"debug": {"reply": {"type": "message", "stop_reason": "max_tokens"}}}, CUT),
        ({"dump": {"object": "response", "incomplete_details": {"reason": "max_output_tokens"}}}, CUT),
        ({"finishReason": "MAX_TOKENS"}, CUT),
        ({"response_status": 200, "error": "None", "success": "true", "raw": others.COMPLETION}, None),
        ({"payment_status": "failed", "metadata": {"order": {"status": "failed", "error": "Card"}}}, None),
        ({"attempts": [{"status": 500}, CUT_BODY], "stop_reason": "end_turn"}, None),
    ],
)
def test_what_a_record_says_of_its_call_counts_wherever_it_stands(tmp_path, record, settings, extra, cause):
    turns, rejects = read(tmp_path, [record | extra], **settings)
    assert (len(turns), rejects) == ((0, {cause: 1}) if cause else (1, {}))


def test_an_answer_that_tells_of_an_error_is_an_answer(tmp_path):
    answer = {"status": "error", "error": "No such order", "stop_reason": None}
    for record in (ROW | {"output": answer, "user": "u"}, others.langfuse(CHAT[0], json.dumps(answer))):
        assert [json.loads(turn.output) for turn in read(tmp_path, [record])[0]] == [answer]


@pytest.mark.parametrize("mark", ["Dear... (litellm_truncated skipped 9 chars) ...bye", "Dear… [truncated]"])
def test_a_cut_mark_counts_in_any_part_of_a_turn(tmp_path, mark):
    call = {"id": "c", "function": {"name": "save", "arguments": json.dumps({"note": {"text": mark}})}}
    calling = {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]}
    rows = [
        ROW | {"tool_calls": [{"name": "save", "args": {"lines": [mark]}}]},
        ROW | {"tool_calls": [{"name": "find", "result": mark}]},
        ROW | {"history": [{"role": "user", "content": mark}]},
        ROW | {"system": mark},
        others.row(CHAT[0], calling),
    ]
    calls = [
        others.pair(CHAT[0], calling),
        others.pair(CHAT[0] | {"tools": [{"name": "a", "description": mark}]}, CHAT[1]),
    ]
    for records, settings in ((rows, {}), (rows, {"format": "table"}), (calls, {})):
        assert read(tmp_path, records, **settings) == ([], {MARKED: len(records)})


def test_a_row_that_ended_in_a_call_which_it_lacks_is_no_text_turn(tmp_path):
    assert read(tmp_path, [ROW | {"output": "One moment.", "finish_reason": "tool_calls"}]) == (
        [],
        {NO_CALLS: 1},
    )


def observation(key, parent, **fields):
    return {"id": key, "traceId": "t", "parentObservationId": parent, "type": "GENERATION"} | fields


@pytest.mark.parametrize(
    ("under", "cause"),
    [
        ([{"type": "TOOL", "name": "hours", "input": {}}], NO_CALLS),
        (
            [{"input": others.MESSAGES, "output": {"role": "assistant", "finish_reason": "tool_calls"}}],
            NO_CALLS,
        ),
        ([{}, {}], NO_CALLS),
        ([{"input": others.MESSAGES, "output": CUT_BODY}], CUT),
        ([{}], None),
        ([{"level": "ERROR"}, {}], None),
    ],
)
def test_a_frameworks_span_stands_for_its_steps_only_if_they_add_nothing(tmp_path, under, cause):
    outer = observation("outer", None, input=others.MESSAGES, output=ANSWER)
    turns, rejects = read(
        tmp_path, [outer, *(observation(f"s{n}", "outer", **f) for n, f in enumerate(under))]
    )
    assert (len(turns), rejects) == ((0, {cause: 1}) if cause else (1, {}))


def test_a_vercel_step_in_langfuse_keeps_its_calls_and_tools(tmp_path):
    attributes = {
        "ai.response.toolCalls": json.dumps([{"toolCallId": "c", "toolName": "hours", "input": {"day": 7}}]),
        "ai.prompt.tools": [
            json.dumps({"type": "function", "name": "hours", "inputSchema": {"type": "object"}})
        ],
    }
    records = [
        observation("outer", None, input=others.MESSAGES, output=ANSWER),
        observation("step", "outer", input=others.MESSAGES, metadata={"attributes": attributes}),
        observation("run", "outer", type="TOOL", name="hours", input={"day": 7}, output="10-16"),
    ]
    (turn,), _ = read(tmp_path, records)
    assert ([(c.name, c.result) for c in turn.tool_calls], turn.tools[0].name) == (
        [("hours", "10-16")],
        "hours",
    )


@pytest.mark.parametrize(
    ("extra", "kept"),
    [
        ({"context": "We open at ten on Sundays."}, ["We open at ten on Sundays."]),
        ({"documents": [{"page_content": "We open at ten daily.", "page": 2}]}, ["We open at ten daily."]),
        ({"context": "checkout"}, None),
        ({"context": {"trace_id": "t"}}, None),
    ],
)
def test_retrieved_text_is_kept_under_its_usual_names(tmp_path, extra, kept):
    assert read(tmp_path, [ROW | extra])[0][0].retrieval_context == kept


def test_init_names_the_columns_that_it_did_not_use(tmp_path, regress):
    (tmp_path / "log.csv").write_text(
        "Question,Answer,System Prompt,Context,Status,Earlier Chat,Plan,Empty\n"
        f"{ASKED},{ANSWER},Be brief.,We open at ten on Sundays.,200,Hello,gold,\n"
    )
    said = " ".join(regress("init", "log.csv", "--no-names").out.split())
    assert "Columns that were not used: Earlier Chat, Plan." in said
    assert "system Be brief." in said and "sources We open at ten" in said and "Only judges see" in said


def test_init_says_nothing_of_columns_when_all_are_used(tmp_path, regress):
    write_lines(tmp_path / "log.jsonl", [ROW | {"session_id": "s"}])
    done = regress("init", "log.jsonl", "--no-names")
    assert done.code == 0 and "not used" not in done.out
