import pytest

from regress_pipeline_tests.loopback import APIS, Fail, Say
from regress_pipeline_tests.projects import live_project

FIND = {"name": "find", "args": {"query": "oslo", "limit": 1}, "result": {"id": 7}, "round": 0}
BOOK = {"name": "book", "args": {"id": 7}, "result": "booked", "round": 1}
EQUALS = {"type": "equals", "value": "yes"}
TOOL_CHECKS = [{"type": "tool-set"}, {"type": "tool-args", "free_text": ["find.query"]}]


def project(root, server, checks, logged=(FIND, BOOK), api="chat", **more):
    cases = [{"id": "c0", "input": "q0", "expect": {"tools": list(logged)}}]
    route = {"tools": [{"name": "find"}, {"name": "book"}], "checks": checks}
    live_project(root, server, cases, api, routes={"default": route}, gate={"samples": 1}, **more)


def agent(candidate_args):
    def answer(call):
        args = candidate_args if call.model == "new" else FIND["args"]
        return [Say(calls=[("find", args)]), Say(calls=[("book", {"id": 7})]), "yes"][len(call.results)]

    return answer


@pytest.mark.parametrize("api", APIS)
def test_logged_results_are_served_round_by_round(tmp_path, server, regress, api):
    server.answer = agent({"query": "Oslo hotels", "limit": 1})
    project(tmp_path, server, [*TOOL_CHECKS, EQUALS], api=api, new={"price": {"input": 1000, "output": 0}})

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.rate("equals")["candidate"]) == (0, 1)
    assert [call.results for call in server.calls if call.model == "new"][-1] == ['{"id": 7}', "booked"]
    assert outcome.diff["metrics"][-1]["candidate"] == pytest.approx(3 * 0.1)


@pytest.mark.parametrize("args", [{"query": "oslo", "limit": 2}, '{"query": '])
def test_other_arguments_stop_the_loop_and_fail_the_checks_on_its_text(tmp_path, server, regress, args):
    server.answer = agent(args)
    project(tmp_path, server, [*TOOL_CHECKS, EQUALS])

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.diff["regressed_cases"]) == (1, {"c0": ["equals", "tool-args", "tool-set"]})
    text = outcome.rate("equals")
    assert (text["n"], text["unscored"], text["baseline"], text["status"]) == (1, 0, 1, "regressed")
    assert sum(call.model == "new" for call in server.calls) == 1


def test_a_round_that_the_log_cannot_reach_is_not_missed(tmp_path, server, regress):
    server.answer = agent(FIND["args"])
    without_result = {key: value for key, value in FIND.items() if key != "result"}
    project(tmp_path, server, TOOL_CHECKS, (without_result, BOOK))
    assert {rate["candidate"] for rate in regress("compare", "--json").diff["rates"]} == {1}

    project(tmp_path, server, [EQUALS], (without_result, BOOK))
    assert regress("compare").code == 2  # Nothing could be scored for either model.


def test_each_round_is_stored_as_it_arrives(tmp_path, server, regress):
    whole = agent(FIND["args"])
    server.answer = lambda call: Fail(400) if len(call.results) == 2 else whole(call)
    project(tmp_path, server, [EQUALS])
    assert regress("compare").code == 2

    server.answer = whole
    server.calls.clear()
    assert (regress("compare").code, [len(call.results) for call in server.calls]) == (0, [2, 2])


def test_rounds_are_bounded(tmp_path, server, regress):
    whole = agent(FIND["args"])
    server.answer = lambda call: whole(call) if call.model == "old" else Say(calls=[("find", FIND["args"])])
    project(tmp_path, server, [EQUALS], new={"max_rounds": 4})

    assert "completed: still calling tools after 4 rounds" in regress("compare").out
    assert sum(call.model == "new" for call in server.calls) == 4


def test_expecting_a_tool_that_is_not_offered_is_refused_before_any_call(tmp_path, server, regress):
    project(tmp_path, server, TOOL_CHECKS, [{"name": "cancel"}])

    outcome = regress("compare")

    assert (outcome.code, server.calls) == (2, [])
    assert "expects a tool that its request does not offer: cancel" in outcome.err


def test_a_call_that_is_equal_by_its_schema_or_by_loosening_gets_the_logged_result(tmp_path, server, regress):
    server.answer = agent({"query": "OSLO"})
    tools = [{"name": "find", "parameters": {"properties": {"limit": {"default": 1}}}}, {"name": "book"}]
    checks = [{"type": "tool-args", "loosen": {"find.query": "letter-case"}}, EQUALS]
    cases = [{"id": "c0", "input": "q0", "tools": tools, "expect": {"tools": [FIND, BOOK]}}]
    live_project(tmp_path, server, cases, routes={"default": {"checks": checks}})

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.rate("equals")["n"]) == (0, 1)


def test_a_further_look_up_stops_the_loop_and_fails_no_call_check(tmp_path, server, regress):
    find, weather = ("find", FIND["args"]), ("weather", {})
    first_rounds = [[find, weather], [weather], [("find", {"query": "bergen"})]]
    whole = agent(FIND["args"])
    server.answer = lambda call: (
        whole(call) if call.model == "old" else Say(calls=first_rounds[int(call.message)])
    )
    cases = [{"id": f"c{n}", "input": str(n), "expect": {"tools": [FIND, BOOK]}} for n in range(3)]
    route = {
        "tools": [{"name": name} for name in ("find", "book", "weather")],
        "checks": [{"type": "tool-set"}, {"type": "tool-args"}, {"type": "tool-required", "value": "book"}],
    }
    live_project(tmp_path, server, cases, routes={"default": route}, gate={"samples": 1})
    assert len(regress("compare", "--json").diff["regressed_cases"]) == 3

    server.calls.clear()
    route["read_only"] = ["find", "weather"]
    live_project(tmp_path, server, cases, routes={"default": route}, gate={"samples": 1})
    outcome = regress("compare", "--json")

    assert (list(outcome.diff["regressed_cases"]), server.calls) == (["c2"], [])
    assert [outcome.rate(check)["unscored"] for check in ("tool-args", "tool-required")] == [1, 2]
