"""With no cap: the estimate that comes first, the question on a terminal, and the guard against runaways."""

import io
import sys

import pytest

from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import live_project

PRICED = {"price": {"input": 2, "output": 10}, "concurrency": 1}
A_DOLLAR = Say("yes", input_tokens=0, output_tokens=100_000)


def said(outcome):
    return " ".join(outcome.text.split())


def from_call(server, number, reply):
    """Each model gives cheap replies, and then this one."""
    server.answer = lambda call: reply if int(call.message[1:]) >= number else "yes"


@pytest.fixture
def typed(monkeypatch):
    """Puts the command on a terminal, at which these lines are typed."""

    class Keyboard(io.StringIO):
        def isatty(self):
            return True

    def at_a_terminal(text):
        monkeypatch.setattr(sys, "stdin", Keyboard(text))
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    return at_a_terminal


@pytest.mark.parametrize(
    ("command", "count"), [(("compare",), 9), (("promote", "old"), 18), (("noise", "--samples", "4"), 12)]
)
def test_a_command_gives_its_estimate_before_it_buys_and_only_then(
    tmp_path, server, regress, capsys, command, count
):
    live_project(tmp_path, server, old=PRICED, new=PRICED)
    shown = []
    server.answer = lambda call: shown.append(capsys.readouterr().err) or "yes"

    assert regress(*command).code == 0

    assert f"Estimate: {count} replies and grades to buy, for about $0.0" in shown[0]
    assert "Estimate" not in "".join(shown[1:]) + regress(*command).text


def test_a_rerun_of_the_failing_cases_gives_its_estimate(tmp_path, server, regress):
    server.answer = lambda call: "no" if call.model == "new" else "yes"
    live_project(tmp_path, server, gate={"samples": 1})
    regress("compare")
    live_project(tmp_path, server, gate={"samples": 1}, new={"params": {"seed": 1}})

    assert (
        "Estimate: 3 replies and grades to buy, of unknown price." in regress("compare", "--only-failing").err
    )


@pytest.mark.parametrize(("flags", "answer", "calls"), [((), "\n", 0), ((), "y\n", 6), (("--yes",), "", 6)])
def test_a_terminal_is_asked_before_a_large_bill(tmp_path, server, regress, typed, flags, answer, calls):
    dear = {"price": {"input": 0, "output": 10_000}}
    live_project(tmp_path, server, old=dear, new=dear)
    typed(answer)

    outcome = regress("compare", *flags)

    assert (outcome.code, len(server.calls)) == (0 if calls else 2, calls)
    assert outcome.err.count("[y/N]") == (not flags)


def test_it_is_asked_once_the_first_replies_show_a_large_bill(tmp_path, server, regress, typed):
    live_project(tmp_path, server, 20, old=PRICED, new=PRICED)
    from_call(server, 0, A_DOLLAR)
    typed("n\n")

    outcome = regress("compare")

    assert (outcome.code, len(server.calls)) == (2, 2) and "will cost about $40.00" in outcome.err


@pytest.mark.parametrize("keys", [PRICED, {"concurrency": 1}], ids=["priced", "reckoned"])
def test_a_runaway_is_stopped_and_told_how_to_go_on(tmp_path, server, regress, keys):
    live_project(tmp_path, server, 30, old=keys, new=keys)
    from_call(server, 10, A_DOLLAR)

    outcome = regress("compare")

    assert outcome.code == 2 and len(server.calls) in (30, 31)
    assert "It reached $10.00" in said(outcome) and "set max_cost_usd" in said(outcome)
    assert (regress("compare").code, len(server.calls)) == (0, 60)


def test_a_dear_run_stops_at_three_times_what_its_first_replies_foretold(tmp_path, server, regress):
    live_project(tmp_path, server, 40, old={"price": {"input": 0, "output": 0}}, new=PRICED)
    server.answer = lambda call: Say("yes", output_tokens=25_000 if int(call.message[1:]) < 10 else 500_000)

    outcome = regress("compare")

    assert outcome.code == 2 and "It reached $30.0" in said(outcome)


@pytest.mark.parametrize(
    ("first", "reply"),
    [(0, A_DOLLAR), (10, Say("yes", input_tokens=0, output_tokens=0))],
    ids=["reasoning that no estimate could see", "replies that report no usage"],
)
def test_an_ordinary_run_is_not_stopped(tmp_path, server, regress, first, reply):
    keys = {"price": {"input": 2, "output": 10}, "max_call_usd": 5}
    live_project(tmp_path, server, 20, old=keys, new=keys)
    from_call(server, first, reply)

    assert (regress("compare").code, len(server.calls)) == (0, 40)
