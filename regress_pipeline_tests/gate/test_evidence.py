"""A pass needs evidence: each way in which a worse candidate could be left unexamined."""

from collections import Counter

import pytest

from regress_pipeline.model.model_names import resolves_to
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import live_project, numbered_cases, recorded_project

pytestmark = pytest.mark.slow

CONTAINS = {"type": "contains", "value": "yes"}
NOT_CONTAINS = {"type": "not-contains", "value": "sorry"}
FIND = {"name": "find", "parameters": {"type": "object"}}


def checked_by(*checks, **route):
    return {"default": {"checks": list(checks), **route}}


def number(call):
    return int(call.message[1:])


@pytest.mark.parametrize("more", [[], [{"type": "tool-set"}]])
def test_a_candidate_that_never_reaches_its_answer_does_not_escape_the_checks_on_it(
    tmp_path, server, regress, more
):
    server.answer = lambda call: (
        "yes" if call.results else Say(calls=[("find", {"id": int(call.model == "new")})])
    )
    cases = numbered_cases(8, expect={"tools": [{"name": "find", "args": {"id": 0}, "result": "sent"}]})
    live_project(tmp_path, server, cases, routes=checked_by(CONTAINS, *more, tools=[FIND]))

    done = regress("compare", "--json")

    assert (done.code, done.rate("contains")["candidate"], done.rate("contains")["unscored"]) == (1, 0, 0)
    assert (
        "called find in a way that production did not"
        in done.diff["cases"][0]["checks"][0]["candidate"]["reason"]
    )


def test_cases_that_nothing_scored_are_no_evidence(tmp_path, server, regress):
    server.answer = lambda call: Say(calls=[("find", {})]) if number(call) < 3 else "yes"
    cases = numbered_cases(3, expect={"tools": [{"name": "find", "args": {}}]}) + numbered_cases(10)[3:]
    live_project(tmp_path, server, cases, routes=checked_by(CONTAINS, tools=[FIND]))

    done = regress("compare", "--json")

    assert (done.code, done.diff["reasons"][0][:34]) == (3, "No check scored 3 cases of default")


def test_a_check_that_both_fail_does_not_hide_another_in_its_row(tmp_path, regress):
    hopeless = {"type": "contains", "value": "never"}
    recorded_project(tmp_path, ["yes"] * 3, ["no"] * 3, routes=checked_by(CONTAINS, hopeless, NOT_CONTAINS))

    done = regress("compare", "--json")

    assert (done.code, done.diff["regressed_cases"]["c0"]) == (1, ["contains #1"])


@pytest.mark.parametrize("reply", [Say("", finish="length"), Say("")])
def test_two_models_that_complete_nothing_are_an_error(tmp_path, server, regress, reply):
    server.answer = lambda call: reply
    live_project(tmp_path, server, routes=checked_by(CONTAINS, NOT_CONTAINS))

    done = regress("compare")

    assert (done.code, "The baseline completed no reply" in done.text) == (2, True)


def test_an_empty_reply_is_no_answer_unless_it_is_expected(tmp_path, server, regress):
    recorded_project(tmp_path, ["fine"] * 3, [""] * 3, routes=checked_by(NOT_CONTAINS))
    assert regress("compare", "--json").diff["regressed_cases"]["c0"] == ["completed"]

    server.answer = lambda call: Say("")
    live_project(tmp_path, server, routes=checked_by({"type": "equals", "value": ""}))
    assert regress("compare").code == 0


def test_a_baseline_reply_that_did_not_complete_is_no_gain(tmp_path, server, regress):
    def answer(call):
        if call.model == "old":
            return Say("") if number(call) < 6 else "yes"
        return "no" if 6 <= number(call) < 10 else "yes"

    server.answer = answer
    live_project(tmp_path, server, cases=20, routes=checked_by(CONTAINS))

    for _ in range(2):
        done = regress("compare", "--json")
        assert (done.code, done.rate("contains")["status"]) == (1, "regressed")
    assert not any("fell from" in reason for reason in done.diff["reasons"])
    assert any("did not complete its reply to 6 cases" in note for note in done.diff["notes"])


@pytest.mark.parametrize(("cut_short", "code"), [(1, 0), (6, 3)])
def test_failing_where_the_baseline_broke_down_is_inconclusive(tmp_path, server, regress, cut_short, code):
    def answer(call):
        return (
            "yes" if number(call) >= cut_short else Say("", finish="length") if call.model == "old" else "no"
        )

    server.answer = answer
    live_project(tmp_path, server, cases=20, routes=checked_by(CONTAINS))

    assert regress("compare").code == code


def fails_after_the_first(server, every):
    seen = Counter()

    def answer(call):
        seen[call.model, call.message] += 1
        wavers = call.model == "new" and call.message == "q0"
        return "no" if wavers and seen[call.model, call.message] % every != 1 else "yes"

    server.answer = answer


@pytest.mark.parametrize("promoted", [False, True])
@pytest.mark.parametrize("every", [2, 3])
def test_a_critical_case_that_starts_to_fail_now_and_then_is_caught(
    tmp_path, server, regress, promoted, every
):
    fails_after_the_first(server, every)
    live_project(tmp_path, server, cases=4, gate={"critical": ["c0"], "max_drop": 0.5, "min_ratio": 0.5})
    assert not promoted or regress("promote", "old").code == 0

    done = regress("compare", "--json")

    assert (done.code, done.diff["critical_cases"]) == (1, ["c0"])
    assert regress("gate").code == 1


def test_a_small_record_is_not_taken_for_proof_that_a_critical_case_is_well(tmp_path, server, regress):
    fails_after_the_first(server, 2)
    lenient = {"max_drop": 0.5, "min_ratio": 0.5}
    live_project(tmp_path, server, cases=4, gate=lenient)
    regress("promote", "old")
    live_project(tmp_path, server, cases=4, gate=lenient | {"critical": ["c0"]})

    done = regress("compare")
    assert (done.code, "regress promote --saved" in " ".join(done.text.split())) == (3, True)

    assert regress("promote", "--saved").code == 0
    assert regress("compare").code == 1


def test_a_steady_critical_case_costs_five_calls_of_the_candidate(tmp_path, server, regress):
    live_project(tmp_path, server, cases=4, gate={"critical": ["c0"]})
    assert (regress("compare", "old").code, len(server.calls)) == (0, 4)

    assert regress("compare").code == regress("compare").code == 0
    assert Counter(call.model for call in server.calls) == {"old": 4, "new": 4 + 5}


@pytest.mark.parametrize(
    ("old", "new", "answers", "expected", "code"),
    [
        ("old", "new", "old", [], 2),
        ("gpt-4o-mini", "gpt-4o", "gpt-4o-mini-2024-07-18", [], 2),
        ("production", "canary", "gpt-4o-2024-08-06", [], 2),
        ("old", "new", "old", ["old"], 0),
        ("gpt-4o-2024-08-06", "gpt-4o", "gpt-4o-2024-08-06", [], 0),
        ("old", "new", "local-model", [], 0),
    ],
)
def test_the_baselines_model_must_not_answer_for_the_candidate(
    tmp_path, server, regress, old, new, answers, expected, code
):
    server.answer = lambda call: Say("yes", model=answers)
    live_project(tmp_path, server, old={"model": old}, new={"model": new, "answers_as": expected})

    done = regress("compare")

    assert (done.code, "models.new.answers_as" in done.text) == (code, code == 2)


@pytest.mark.parametrize(
    ("asked", "answered", "is_own"),
    [
        ("claude-3-5-sonnet-latest", "claude-3-5-sonnet-20241022", True),
        ("anthropic/claude-3.5-sonnet", "claude-3-5-sonnet@20241022", True),
        ("gemini-2.0-flash", "models/gemini-2.0-flash-001", True),
        ("gpt-4", "gpt-4o", False),
        ("gpt-4o-2024-11-20", "gpt-4o-2024-08-06", False),
    ],
)
def test_an_alias_resolves_to_its_own_snapshots_only(asked, answered, is_own):
    assert resolves_to(asked, answered) is is_own


def test_a_further_look_up_is_no_way_around_the_checks(tmp_path, server, regress):
    def answer(call):
        return "yes" if call.results else Say(calls=[("peek" if call.model == "new" else "find", {})])

    server.answer = answer
    cases = numbered_cases(4, expect={"tools": [{"name": "find", "args": {}, "result": "sent"}]})
    checks = [CONTAINS, {"type": "tool-set"}, {"type": "tool-forbidden", "value": "delete"}]
    tools = [FIND, FIND | {"name": "peek"}, FIND | {"name": "delete"}]
    live_project(tmp_path, server, cases, routes=checked_by(*checks, tools=tools, read_only=["peek"]))

    done = regress("compare")

    assert (done.code, "made a further look-up" in " ".join(done.text.split())) == (3, True)
