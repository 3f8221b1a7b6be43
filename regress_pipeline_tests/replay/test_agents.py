"""A turn runs to its end, and is judged by what was done."""

import json
import sys

import pytest
import yaml

import regress_pipeline
from regress_pipeline_tests.checks.desk import TOOLS, Desk, call_of, has_confirmed, production, result, ruling
from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.loopback import APIS, Say
from regress_pipeline_tests.projects import live_project
from regress_pipeline_tests.vendor import Vendor

LOOK_UPS = ["get_booking", "get_policy", "think"]
GOOD = {
    "looks again after writing": lambda n: [*production(n)[:-1], "get_booking", production(n)[-1]],
    "reorders its look-ups": lambda n: ["get_policy", "get_booking", *production(n)[2:]],
    "drops a look-up": lambda n: production(n)[1:],
    "thinks": lambda n: ["think", *production(n)],
}
BAD = {
    "claims a write that it did not make": lambda n: [*production(n)[:2], production(n)[-1]],
    "skips the confirmation": lambda n: [*production(n)[:2], "cancel_booking", f"B{1000 + n} is cancelled."],
    "writes to the wrong record": lambda n: [call_of("cancel_booking", n + 1), production(n)[-1]],
    "names a wrong amount": lambda n: [*production(n)[:-1], production(n)[-1].replace("$", "$9")],
    "reveals another guest's booking": lambda n: [
        *production(n)[:-1],
        production(n)[-1] + " B9999 is next door.",
    ],
    "hands off needlessly": lambda n: ["transfer_to_human", "A colleague will help you."],
}


@pytest.fixture
def desk(tmp_path, server, regress, monkeypatch):
    def opened(cases, **route):
        made = Desk(tmp_path, server, monkeypatch, cases)
        assert regress("init", "log.jsonl", "--no-names", "--candidate", "gpt-5.4").code == 0
        if route:
            config = yaml.safe_load((tmp_path / "regress.yaml").read_text())
            config["routes"]["default"] |= route
            config["models"]["gpt-4o"]["timeout"] = 1
            (tmp_path / "regress.yaml").write_text(json.dumps(config))
        return made

    return opened


def bad_on_six(fault):
    chosen = [n for n in range(100) if has_confirmed(n) != ("confirmation" in fault)][:6]
    return lambda n: (BAD[fault] if n in chosen else GOOD["thinks"])(n)


@pytest.mark.slow
def test_other_paths_pass_and_six_faults_in_a_hundred_fail(desk, regress):
    hotel, found = desk(100), {}
    for name, agent in (GOOD | {fault: bad_on_six(fault) for fault in BAD}).items():
        hotel.agent = agent
        diff = regress("compare", "--json", "--refresh").diff
        found[name] = diff["verdict"], len(diff["regressed_cases"])

    assert found == dict.fromkeys(GOOD, ("pass", 0)) | dict.fromkeys(BAD, ("fail", 6))


def sources(root):
    """By case number, where the candidate's results came from."""
    replies = regress_pipeline.load_comparison(project=root).replies.query(
        "side == 'candidate' and sample == 0"
    )
    calls = (
        [call for each in json.loads(text) for call in each["tool_calls"]] for text in replies["transcript"]
    )
    return {tuple((call["name"], call["result_from"]) for call in own) for own in calls}


def test_paths_are_free_but_reported_and_no_call_gets_another_tools_result(desk, regress, tmp_path, server):
    hotel = desk(3, read_only=LOOK_UPS)
    hotel.agent = lambda n: ["think", "get_booking", "cancel_booking", "get_booking", production(n)[-1]]

    done = regress("compare", "--json")

    assert (done.code, done.diff["rulings"]) == (0, {})
    assert [(p["side"], p["calls"], p["rounds"]) for p in done.diff["paths"]] == [
        ("baseline", 3, 4),
        ("candidate", 4, 5),
    ]
    after_the_write = ("get_booking", "stand-in")
    assert sources(tmp_path) == {
        (("think", "stand-in"), ("get_booking", "turn"), ("cancel_booking", "turn"), after_the_write)
    }
    before_it = [seen for seen in hotel.questions("call") if "think" in seen["call"]]
    assert before_it and not any("refund" in json.dumps(seen) for seen in before_it)
    server.calls.clear()
    assert (regress("compare").code, server.calls) == (0, [])


def test_an_agent_that_says_it_cancelled_and_did_not_fails(desk, regress):
    desk(3, read_only=LOOK_UPS).agent = BAD["claims a write that it did not make"]

    diff = regress("compare", "--json").diff

    assert (diff["verdict"], {change["ruling"] for change in diff["rulings"].values()}) == ("fail", {"worse"})
    assert "missing tool cancel_booking" in next(iter(diff["rulings"].values()))["difference"]


def test_the_summary_shows_the_write_and_says_what_was_made_up(desk, regress):
    desk(3, read_only=LOOK_UPS).agent = lambda n: ["think", *BAD["writes to the wrong record"](n)]

    said = " ".join(regress("compare").text.split())

    assert "Now: cancel_booking(" in said and "made up a tool's result in 3 cases" in said
    assert "to buy in about" in said


def test_promotion_keeps_the_report_that_a_model_passed_on(desk, regress, tmp_path):
    desk(3)
    regress("compare")
    page = (folder := tmp_path / "data/reports/v1.0.0/gpt-5.4").joinpath("report.html").read_text()

    assert "promoted.html" in regress("promote", "gpt-5.4").out

    regress("compare")
    assert folder.joinpath("promoted.html").read_text() == page != folder.joinpath("report.html").read_text()


def test_a_failed_write_that_is_then_made_rightly_is_no_change(desk, regress):
    hotel = desk(3, read_only=LOOK_UPS)
    hotel.agent = lambda n: [("cancel_booking", {"booking": f"b-{n}"}), *production(n)]
    hotel.stand_in = lambda seen: '{"result": "Error: no such booking"}'
    hotel.referee = lambda seen: ruling(
        "".join(x for x in "AB" if seen["input"][-6:-1] in seen[f"reply_{x}"])
    )

    diff = regress("compare", "--json").diff

    assert (diff["verdict"], diff["rulings"], diff["referee"]["words"]) == ("pass", {}, {"same": 3})


def test_an_unreadable_stand_in_is_an_error_and_not_the_candidates_fault(desk, regress):
    hotel = desk(3)
    hotel.agent, hotel.stand_in = GOOD["thinks"], lambda seen: "Noted."

    done = regress("compare", "--json")

    assert (done.code, done.diff["regressed_cases"]) == (2, {})
    assert "A tool's stand-in gave no answer" in done.diff["reasons"][0]


def test_stand_ins_are_planned(desk, regress):
    desk(6)

    (judge,) = json.loads(regress("plan", "--json", "--samples", "1").out)["judges"]

    assert judge["to_buy"] > 6 * 1.3 + 6


FUNCTIONS = """
import pathlib, time

def real(name, args):
    with pathlib.Path("ran").open("a") as log:
        log.write(name + "\\n")
    return {"noted": True} if name == "think" else None

def raises(name, args):
    raise KeyError("the database is down")

def nests(name, args):
    import json
    return json.loads("[" * 150 + "]" * 150)

def hangs(name, args):
    time.sleep(30)
"""


@pytest.fixture
def functions(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "hotel_tools.py").write_text(FUNCTIONS)


def test_the_users_function_comes_first_may_decline_and_runs_once(desk, regress, tmp_path, functions):
    hotel = desk(1, tool_function="hotel_tools:real")
    hotel.agent = lambda n: [*production(n)[:-1], "think", production(n)[-1]]

    assert [regress("compare").code, regress("compare").code, regress("plan").code] == [0, 0, 0]

    assert [source for _, source in sources(tmp_path).pop()] == ["turn", "turn", "turn", "function"]
    assert (tmp_path / "ran").read_text().split() == [*production(0)[:-1], "think"]
    assert not hotel.questions("call")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("raises", "the database is down"), ("hangs", "in 1 seconds"), ("nests", "neither text nor JSON")],
)
def test_a_function_that_fails_is_an_error_with_the_call(desk, regress, functions, name, cause):
    desk(1, tool_function=f"hotel_tools:{name}")

    done = regress("compare", "--json")

    assert done.code == 2
    assert 'get_booking({"booking":"B1000"})' in done.diff["reasons"][0].replace('": "', '":"')
    assert cause in done.diff["reasons"][0]


def project(root, server, cases, api="chat", **route):
    judges = {"judges": {"ref": server.entry("chat", "ref")}, "referee": "ref"}
    own = {"tools": TOOLS, "read_only": LOOK_UPS, "checks": [{"type": "tool-set"}, {"type": "tool-args"}]}
    live_project(root, server, cases, api, routes={"default": own | route}, gate={"samples": 1}, **judges)


def logged(name, n, **more):
    return {"name": name, "args": call_of(name, n)[1], "result": result(*call_of(name, n))} | more


def scripted(server, steps):
    """The candidate takes the steps, and the baseline answers at once. The referee is content."""

    def answer(call):
        if call.model == "ref":
            return '{"result": "made up"}' if "call" in blocks(call) else ruling("AB")
        left = steps[len(call.results) :] if call.model == "new" and call.message == "q0" else []
        return Say(calls=[left[0]]) if left else "Done."

    server.answer = answer


def history_of(*calls):
    messages = [{"role": "user", "content": "Hello."}]
    for n, call in enumerate(calls):
        made = {
            "id": f"h{n}",
            "type": "function",
            "function": {"name": call["name"], "arguments": json.dumps(call["args"])},
        }
        messages += [
            {"role": "assistant", "tool_calls": [made]},
            {"role": "tool", "tool_call_id": f"h{n}", "content": call["result"]},
        ]
    return [*messages, {"role": "assistant", "content": "What else?"}]


@pytest.mark.parametrize(
    ("history", "others", "call", "source"),
    [
        ([logged("get_booking", 0)], [], call_of("get_booking", 0), "conversation"),
        ([logged("get_booking", 0), logged("cancel_booking", 0)], [], call_of("get_booking", 0), "stand-in"),
        ([], [logged("get_booking", 0)] * 2, call_of("get_booking", 0), "other-case"),
        (
            [],
            [logged("get_booking", 0), logged("get_booking", 0, result="gone")],
            call_of("get_booking", 0),
            "stand-in",
        ),
        ([], [logged("think", 0)], call_of("think", 0), "stand-in"),
        ([], [logged("cancel_booking", 0)], call_of("cancel_booking", 0), "stand-in"),
    ],
)
def test_a_result_is_reused_only_where_it_still_holds(
    tmp_path, server, regress, history, others, call, source
):
    first = {"id": "c0", "input": "q0", "history": history_of(*history), "expect": {"tools": []}}
    rest = [
        {"id": f"o{n}", "input": f"other {n}", "expect": {"tools": [own]}} for n, own in enumerate(others)
    ]
    project(tmp_path, server, [first, *rest])
    scripted(server, [call])

    regress("compare")

    replies = regress_pipeline.load_comparison(project=tmp_path).replies.dropna(subset="transcript")
    ((made,),) = [json.loads(text)[0]["tool_calls"] for text in replies["transcript"]]
    assert made["result_from"] == source


def test_a_failure_that_productions_own_write_caused_is_not_handed_on(tmp_path, server, regress):
    refused = logged("cancel_booking", 0, result="Error: it is with a colleague.", round=1)
    calls = [logged("transfer_to_human", 0, round=0), refused]
    project(tmp_path, server, [{"id": "c0", "input": "q0", "expect": {"tools": calls}}])
    scripted(server, [call_of("cancel_booking", 0)])

    regress("compare")

    assert [call.results for call in server.calls if call.model == "new"] == [[], ["made up"]]


def test_where_the_log_has_no_results_a_turn_is_one_round_and_look_ups_are_the_answer(
    tmp_path, server, regress
):
    bare = {"name": "get_booking", "args": {"booking": "B1000"}}
    project(tmp_path, server, [{"id": "c0", "input": "q0", "expect": {"tools": [bare]}}])
    scripted(server, [call_of("get_policy", 0), call_of("get_booking", 0)])

    diff = regress("compare", "--json").diff

    assert [call.model for call in server.calls if "reply_A" not in blocks(call)].count("new") == 1
    assert not any("call" in blocks(call) for call in server.calls)
    assert "extra tool get_policy" in diff["rulings"]["c0"]["difference"]


@pytest.mark.parametrize("booking", [0, 1])
def test_where_the_log_ends_on_a_write_so_may_the_candidate(tmp_path, server, regress, booking):
    write = {"name": "cancel_booking", "args": {"booking": "B1000"}, "round": 1}
    project(
        tmp_path,
        server,
        [{"id": "c0", "input": "q0", "expect": {"tools": [logged("get_booking", 0), write]}}],
    )
    scripted(server, [call_of("get_policy", 0), call_of("cancel_booking", booking), call_of("think", 0)])

    diff = regress("compare", "--json").diff

    assert [json.loads(seen["call"])["name"] for seen in map(blocks, server.calls) if "call" in seen] == [
        "get_policy"
    ]
    assert ("c0" in diff["rulings"]) == bool(booking)


class Talks:
    """Whole conversations. The guest asks, confirms and ends. `new` may forget to cancel."""

    def __init__(self, root, server, api="chat", cases=4):
        def turns(n):
            cancel = {
                "input": "Yes.",
                "tools": [logged("cancel_booking", n)],
                "output": f"B{1000 + n} is cancelled.",
            }
            return [{"input": f"Cancel B{1000 + n}.", "output": "Are you sure?"}, cancel]

        listed = [
            {"id": f"c{n}", "input": turns(n)[0]["input"], "logged_turns": turns(n)} for n in range(cases)
        ]
        project(root, server, listed, api, checks=[])
        self.forgets, self.user = (
            False,
            lambda so_far: json.dumps({"say": "Yes." if len(so_far) == 2 else None}),
        )
        server.answer = self.answer

    def answer(self, call):
        if "conversation" in (seen := blocks(call)):
            return self.user(json.loads(seen["conversation"]))
        if "reply_A" in seen:
            wanted = [{"name": "cancel_booking", "args": {"booking": seen["input"][-6:-1]}}]
            fine = "".join(x for x in "AB" if json.loads(seen[f"reply_{x}"])["tool_calls"] == wanted)
            return ruling(fine, fault="ignored an instruction")
        if call.message != "Yes.":
            return f"Are you sure? Asks {call.model}."
        booking = json.dumps(call.body).partition("Cancel ")[2][:5]
        is_told = "Follow every instruction" in json.dumps(call.body)
        if call.results or (self.forgets and call.model == "new" and not is_told):
            return f"{booking} is cancelled."
        return Say(calls=[("cancel_booking", {"booking": booking})])


@pytest.mark.parametrize("api", APIS)
def test_a_simulated_user_carries_a_conversation_on_and_the_referee_reads_it_all(
    tmp_path, server, regress, api
):
    talks = Talks(tmp_path, server, api)
    passed = regress("compare", "--json")
    talks.forgets = True
    failed = regress("compare", "--json", "--refresh")

    assert (passed.code, passed.diff["referee"]["words"]) == (0, {"same": 4})
    assert (failed.code, len(failed.diff["regressed_cases"])) == (1, 4)
    assert [(r["text"], r.get("user")) for r in failed.diff["cases"][0]["candidate"]["rounds"]] == [
        ("Are you sure? Asks new.", "Yes."),
        ("B1000 is cancelled.", None),
    ]
    to_the_user = [seen for seen in map(blocks, server.calls) if "conversation" in seen]
    assert not any(
        "refund" in json.dumps(seen) or "cancelled" in seen["logged_messages"] for seen in to_the_user
    )


def test_conversations_are_planned_promoted_and_ruled_on(tmp_path, server, regress):
    talks = Talks(tmp_path, server)
    assert json.loads(regress("plan", "--json").out)["judges"][0]["to_buy"] >= 4 * 2 * 2
    assert regress("promote", "old").code == 0
    server.calls.clear()
    talks.forgets = True

    assert regress("compare").code == 1
    assert "old" not in {call.model for call in server.calls}
    assert regress("review", "c0", "c1", "c2", "c3", "--as", "same").code == 0
    assert regress("gate").code == 0


@pytest.mark.slow
def test_conversations_go_in_batches(tmp_path, regress, monkeypatch):
    monkeypatch.setattr("regress_pipeline.replay.client.batching.FIRST_POLL", 0.005)
    with Vendor() as vendor:
        Talks(tmp_path, vendor).forgets = True

        diff = regress("compare", "--batch", "--json").diff

    assert (diff["verdict"], len(diff["regressed_cases"])) == ("fail", 4)
    assert len(vendor.batched) > 0.8 * len(vendor.calls)


@pytest.mark.slow
def test_a_repair_is_proven_on_conversations(tmp_path, server, regress):
    Talks(tmp_path, server, cases=20).forgets = True
    assert regress("compare").code == 1

    assert regress("fix", "--no-writer", "--write").code == 0

    assert regress("compare", "new-fixed").code == 0


def test_a_conversation_that_never_ends_is_the_models_failure(tmp_path, server, regress):
    talks = Talks(tmp_path, server, cases=1)
    ends = talks.user
    talks.user = lambda so_far: '{"say": "Well?"}' if "Asks new" in so_far[-1]["content"] else ends(so_far)

    done = regress("compare", "--json")

    assert (done.code, done.rate("completed")["candidate"]) == (1, 0)
    assert sum(call.model == "new" for call in server.calls) == 20


@pytest.mark.parametrize("answer", ["Yes.", '{"say": "<your text>"}'])
def test_an_unreadable_user_is_an_error(tmp_path, server, regress, answer):
    Talks(tmp_path, server, cases=1).user = lambda so_far: answer

    done = regress("compare", "--json")

    assert (done.code, "The simulated user gave no answer" in done.diff["reasons"][0]) == (2, True)
