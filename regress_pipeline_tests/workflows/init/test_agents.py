"""What `regress init` makes of a synthetic agent's logs: look-ups, rounds and whole conversations."""

import json

import pytest
import yaml

from regress_pipeline.model.case import Case
from regress_pipeline.workflows.init.inference.look_ups import tool_kinds
from regress_pipeline_tests.checks.desk import Desk, production
from regress_pipeline_tests.projects import write_lines

TOOLS = [{"name": name, "parameters": {"type": "object"}} for name in ("get_loan", "renew_loan")]
GREETING = {"role": "assistant", "content": "Library desk."}


@pytest.mark.parametrize(
    ("name", "description", "result", "is_look_up"),
    [
        *(
            (name, None, "due Friday", True)
            for name in (
                "getLoan",
                "loans.list",
                "book-search",
                "mcp__send__find_shelf",
                "get_refund",
                "calculate",
            )
        ),
        *(
            (name, None, "due Friday", False)
            for name in (
                "loan",
                "check_in",
                "find_or_make",
                "mailing_list",
                "reset_search",
                "get_human",
                "query_sql",
            )
        ),
        ("think", "Appends a thought to the log.", "ok", True),
        ("loan_status", "Use this tool to look up a loan.", "due Friday", True),
        ("return_book", "Returns a book.", "back on the shelf", False),
        ("find_seat", "Finds a seat and reserves it.", "seat 4", False),
        ("fetch_parcel", None, '{"success": true}', False),
        ("fetch_parcel", None, '{"status": "sent", "to": "Leeds"}', True),
    ],
)
def test_a_tool_is_a_look_up_only_if_every_sign_says_so(name, description, result, is_look_up):
    tool, call = {"name": name, "description": description}, {"name": name, "result": result}
    kinds = tool_kinds([Case(input="q", tools=[tool], expect={"tools": [call]})], {})

    assert [each.value for each in kinds.look_ups] == [name] * is_look_up


def conversation(n, named=True, tools=TOOLS):
    """Three turns. The history has the texts alone, as many apps keep it."""
    found = {"name": "get_loan", "args": {"id": n}, "result": "due Friday", "round": 0}
    renewed = {"name": tools[-1]["name"], "args": {"id": n}, "result": "in May", "round": 0}
    said = [
        (f"I am reader{n}@library.test.org", [], "Which loan?"),
        (f"Loan {n}", [found], "Shall I renew it?"),
        ("Yes", [renewed], "Renewed."),
    ]
    history, turns = [GREETING], []
    for number, (asked, calls, output) in enumerate(said):
        turn = {"request_id": f"t{n}-{number}", "input": asked, "output": output, "tool_calls": calls}
        turns.append(
            turn | {"history": history, "tools": tools} | ({"conversation_id": f"c{n}"} if named else {})
        )
        history = [*history, {"role": "user", "content": asked}, {"role": "assistant", "content": output}]
    return turns


def started(root, regress, turns, *flags):
    write_lines(root / "log.jsonl", turns)
    return regress("init", "log.jsonl", "--no-names", *flags)


def config(root):
    return yaml.safe_load((root / "regress.yaml").read_text())


def cases(root, version="v1.0.0"):
    return list(map(json.loads, (root / f"data/datasets/golden-{version}.jsonl").read_text().splitlines()))


@pytest.mark.parametrize(("flags", "read_only"), [((), ["get_loan"]), (("--no-judge",), None)])
def test_look_ups_are_free_only_with_a_referee(tmp_path, regress, flags, read_only):
    ran = started(tmp_path, regress, conversation(1) + conversation(2), *flags)

    assert config(tmp_path)["routes"]["default"].get("read_only") == read_only
    assert "`get` in its name" in (tmp_path / "regress.yaml").read_text()
    assert config(tmp_path)["models"]["current"]["max_rounds"] == 20
    assert "--conversations" in ran.out
    assert len({case["conversation"] for case in cases(tmp_path)}) == 2


def test_annotations_outrank_names_and_a_long_turn_gets_twice_its_rounds(tmp_path, regress):
    hints = {"get_loan": False, "shelf": True}
    tools = [{"name": name, "annotations": {"readOnlyHint": hint}} for name, hint in hints.items()]
    calls = [{"name": "shelf", "args": {}, "result": "empty", "round": n} for n in range(14)]
    ran = started(
        tmp_path,
        regress,
        [{"request_id": 1, "input": "q", "output": "a", "tools": tools, "tool_calls": calls}],
    )

    assert config(tmp_path)["routes"]["default"]["read_only"] == ["shelf"]
    assert config(tmp_path)["models"]["current"]["max_rounds"] == 30
    assert "annotations" not in json.dumps(cases(tmp_path)) and "--conversations" not in ran.out


@pytest.mark.parametrize("shape", ["ids", "no ids", "ids and the latest messages", "ids and no history"])
def test_each_case_is_a_whole_scrubbed_conversation(tmp_path, regress, shape):
    turns = [turn for n in range(3) for turn in conversation(n, named=shape != "no ids")]
    for number, turn in enumerate(turns):
        turn["ts"] = 1_700_000_000 + number
        if "and" in shape and turn["history"][1:]:
            turn["history"] = turn["history"][-2:] if "latest" in shape else []
    labels = [{"request_id": f"l{n}", "route": "sort", "input": f"q{n}", "output": "spam"} for n in range(2)]

    assert started(tmp_path, regress, turns[::-1] + labels, "--conversations").code == 0

    *whole, _, label = cases(tmp_path)
    assert len(whole) == 3 and label["expect"]["output"] == "spam"
    first, second, third = whole[1]["logged_turns"]
    assert (whole[1]["input"], whole[1]["history"], "expect" in whole[1]) == (
        first["input"],
        [GREETING],
        False,
    )
    assert first["input"].startswith("I am ") and "library.test" not in json.dumps(whole)
    found = {"name": "get_loan", "args": {"id": 1}, "result": "due Friday", "round": 0}
    assert second == {"input": "Loan 1", "tools": [found], "output": "Shall I renew it?"}
    assert third["output"] == "Renewed."
    routes = config(tmp_path)["routes"]
    assert {check["type"] for check in routes["default"]["checks"]} == {"arg-format", "not-regex"}
    assert "equals" in {check["type"] for check in routes["sort"]["checks"]}


def test_turns_that_were_not_logged_come_from_the_history(tmp_path, regress):
    call = {"id": "a", "type": "function", "function": {"name": "get_loan", "arguments": '{"id": 7}'}}
    history = [
        {"role": "user", "content": "Loan 7?"},
        {"role": "assistant", "content": "One moment.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "due Friday"},
        {"role": "assistant", "content": "It is due on Friday."},
    ]
    started(
        tmp_path,
        regress,
        [{"request_id": 1, "history": history, "input": "Thanks", "output": "Bye."}],
        "--conversations",
    )

    found = {"name": "get_loan", "args": {"id": 7}, "round": 0, "result": "due Friday"}
    assert cases(tmp_path)[0]["logged_turns"] == [
        {"input": "Loan 7?", "tools": [found], "output": "It is due on Friday."},
        {"input": "Thanks", "tools": [], "output": "Bye."},
    ]


@pytest.mark.parametrize(
    ("turns", "flags", "cause"),
    [
        (conversation(1), ["--no-judge"], "needs a referee"),
        (conversation(1), ["--baseline", "logged"], "needs a baseline that can be asked"),
        (conversation(1)[:1], [], "hold no conversation"),
    ],
)
def test_conversations_that_cannot_be_played_are_refused(tmp_path, regress, turns, flags, cause):
    ran = started(tmp_path, regress, turns, "--conversations", *flags)

    assert ran.code == 2 and cause in ran.err
    assert not (tmp_path / "regress.yaml").exists()


@pytest.mark.parametrize("flags", [(), ("--conversations",)])
def test_an_update_draws_in_the_same_way_and_adds_a_new_look_up(tmp_path, regress, flags):
    turns = conversation(1) + conversation(2)
    started(tmp_path, regress, turns, *flags)
    more = [*TOOLS, {"name": "list_fines", "parameters": {"type": "object"}}]
    later = conversation(3, tools=more)
    later[-1]["tool_calls"] = [later[-1]["tool_calls"][0] | {"round": n} for n in range(24)]
    write_lines(tmp_path / "log.jsonl", turns + later)

    assert regress("update").code == 0

    new = cases(tmp_path, list(config(tmp_path)["datasets"])[-1])[len(cases(tmp_path)) :]
    assert {"logged_turns" in case for case in new} == {bool(flags)}
    assert config(tmp_path)["routes"]["default"]["read_only"] == ["get_loan", "list_fines"]
    assert config(tmp_path)["models"]["current"]["max_rounds"] == 50


@pytest.mark.parametrize(("is_retried", "status"), [(True, "unchanged"), (False, "regressed")])
def test_a_malformed_call_breaks_no_contract_if_it_failed_and_was_made_again(
    tmp_path, regress, server, monkeypatch, is_retried, status
):
    desk = Desk(tmp_path, server, monkeypatch, 3)
    regress("init", "log.jsonl", "--no-names", "--candidate", "gpt-5.4")
    desk.stand_in = lambda seen: json.dumps({"result": "Error: `booking` must be text."})
    desk.agent = lambda n: [("get_booking", {"booking": n}), *production(n)[not is_retried :]]

    rows = {row["check"]: row["status"] for row in regress("compare", "--json").diff["rates"]}

    assert rows["arg-format"] == status
