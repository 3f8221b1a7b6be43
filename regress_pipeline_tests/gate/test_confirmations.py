"""`samples: auto`, `regress gate` and `regress noise`, end to end on a flaky server."""

import json
import random
import subprocess
import sys
from collections import Counter

from regress_pipeline_tests.loopback import Fail
from regress_pipeline_tests.projects import live_project, numbered_cases, stored_diff, write_lines

BROKEN = {f"q{n}" for n in range(20, 25)}
A_CENT_A_CALL = {"price": {"input": 100, "output": 0}}


def flaky(broken=()):
    """The first 12 cases pass 60% of the time. Each model and case has dice of its own."""
    dice = {}

    def answer(call):
        luck = dice.setdefault((call.model, call.message), random.Random(call.model + call.message)).random()
        fails = (call.model == "new" and call.message in broken) or (
            int(call.message[1:]) < 12 and luck > 0.6
        )
        return "no" if fails else "yes"

    return answer


def test_a_flaky_model_passes_against_itself(tmp_path, server, regress):
    server.answer = flaky()
    live_project(tmp_path, server, 100)

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.rate("equals")["status"] != "regressed") == (0, True)
    assert set(outcome.diff["flaky_cases"]) <= {f"c{n}" for n in range(12)}
    assert len(server.calls) < 400


def test_five_broken_cases_fail_and_a_rerun_cannot_turn_them_green(tmp_path, server, regress):
    server.answer = flaky(BROKEN)
    live_project(tmp_path, server, 100)

    first = regress("compare", "--json")

    assert (first.code, first.rate("equals")["confirmed"]) == (1, True)
    steady = first.diff["regressed_cases"].keys() - first.diff["flaky_cases"].keys()
    assert {f"c{n}" for n in range(20, 25)} <= steady
    assert Counter(call.message for call in server.calls)["q50"] == 2
    server.answer = lambda call: "yes"
    server.calls.clear()
    assert (regress("compare", "--json").diff, server.calls) == (first.diff, [])
    assert "passed 6 of 6 samples, the candidate 0 of 6" in regress("gate", "--verbose").out


def test_an_outage_while_confirming_is_an_error(tmp_path, server, regress):
    replies = iter(["no"])
    server.answer = lambda call: "yes" if call.model == "old" else next(replies, Fail(400))
    live_project(tmp_path, server, 1)

    assert regress("compare").code == regress("gate").code == 2


def test_confirmations_count_towards_the_cap_and_the_plan(tmp_path, server, regress):
    server.answer = lambda call: "no" if (call.model, call.message) == ("new", "q0") else "yes"
    live_project(tmp_path, server, 2, old=A_CENT_A_CALL, new=A_CENT_A_CALL, max_cost_usd=0.039)

    assert (regress("compare").code, len(server.calls)) == (2, 4)

    plan = json.loads(regress("plan", "--json").out)
    assert (plan["confirmations"]["to_buy"], round(plan["cost_usd"], 4), len(server.calls)) == (4, 0.04, 4)


def test_the_gate_decides_again_without_a_call(tmp_path, server, regress):
    server.answer = lambda call: "no" if (call.model, call.message) == ("new", "q0") else "yes"
    live_project(tmp_path, server, 10)
    lenient = ("--max-drop", "0.2", "--min-ratio", "0.5")
    assert (regress("compare", *lenient).code, len(server.calls)) == (0, 20)

    strict = regress("gate")
    assert (strict.code, "regress compare" in strict.out) == (3, True)
    assert regress("gate", "--samples", "1").code == 1
    assert regress("gate", "--samples", "2", *lenient).code == 3
    assert regress("gate", *lenient).code == 0
    assert (stored_diff(tmp_path)["policy"]["max_drop"], len(server.calls)) == (0.2, 20)
    assert "--max-drop should be less than or equal to 1" in regress("gate", "--max-drop", "5").err

    script = (
        "import sys\nfrom regress_pipeline.cli.main import app\napp(['gate'], "
        "standalone_mode=False)\nprint(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "INCONCLUSIVE:" in loaded
    assert not {"dagster", "openai", "scipy"} & set(loaded)

    write_lines(tmp_path / "cases.jsonl", numbered_cases(11))
    stale = regress("gate")
    assert (stale.code, "regress compare" in stale.err, stored_diff(tmp_path)["verdict"]) == (
        2,
        True,
        "error",
    )


def test_noise_takes_samples_of_its_own_and_counts_false_alarms(tmp_path, server, regress):
    live_project(tmp_path, server, 20)
    regress("compare")
    server.answer = flaky()
    server.calls.clear()

    noise = json.loads(regress("noise", "--json").out)

    assert Counter(call.model for call in server.calls) == {"old": 120}
    assert 8 <= len(noise["flaky_cases"]) <= 12
    alarms = {(alarm["samples"], alarm["max_drop"]): alarm["share"] for alarm in noise["false_alarms"]}
    assert 0.3 < alarms[1, 0.02] < 0.5
    assert alarms[3, 0.1] < alarms[1, 0.1] < alarms[1, 0.02]
    assert "old disagrees with itself" in regress("noise").out
    assert regress("compare", "--json").rate("equals")["baseline"] == 1
    assert len(server.calls) == 120
