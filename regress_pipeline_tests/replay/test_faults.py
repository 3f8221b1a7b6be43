"""An outage is never mistaken for a result."""

import asyncio
import random
import threading

import pytest

from regress_pipeline.replay.api import TransientFailure
from regress_pipeline.replay.client.throttle import Throttle
from regress_pipeline_tests.loopback import APIS, DROP, Fail, Raw, Say
from regress_pipeline_tests.projects import live_project

PASSING_FAULTS = [Fail(429), Fail(500), Fail(529), DROP, Raw(200, "<html>Gateway</html>", "text/html")]


def candidate(reply):
    return lambda call: "yes" if call.model == "old" else reply(call)


@pytest.mark.parametrize("api", APIS)
def test_a_fifth_of_calls_failing_at_random_changes_nothing(tmp_path, server, regress, api):
    dice, right = random.Random(1), candidate(lambda call: "no" if call.message in ("q3", "q4") else "yes")
    server.answer = lambda call: dice.choice(PASSING_FAULTS) if dice.random() < 0.2 else right(call)
    live_project(tmp_path, server, 40, api)

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.diff["regressed_cases"]) == (1, {"c3": ["equals"], "c4": ["equals"]})
    assert outcome.diff["errors"] == {"baseline": 0, "candidate": 0}


@pytest.mark.parametrize("api", APIS)
def test_a_timeout_is_an_error_and_only_it_is_asked_again(tmp_path, server, regress, api):
    released = threading.Event()
    server.answer = candidate(lambda call: (call.message != "q0" or released.wait(30)) and "yes")
    live_project(tmp_path, server, 1, api, new={"timeout": 0.3, "max_retries": 1})

    outcome = regress("compare", "--json", "--report-only")

    assert (outcome.code, outcome.diff["errors"]["candidate"], outcome.rate("equals")["n"]) == (2, 1, 1)
    assert "timed out" in outcome.err
    released.set()
    server.calls.clear()
    live_project(tmp_path, server, 1, api)
    assert (regress("compare").code, len(server.calls)) == (0, 1)


def test_a_candidate_that_is_down_is_not_asked_about_every_case(tmp_path, server, regress):
    server.answer = candidate(lambda call: Fail(503))
    live_project(tmp_path, server, 100)

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.diff["errors"]) == (2, {"baseline": 0, "candidate": 100})
    assert len({call.message for call in server.calls if call.model == "new"}) < 30
    assert outcome.diff["regressed_cases"] == {}


def test_a_candidate_that_refuses_most_calls_is_an_error(tmp_path, server, regress):
    server.answer = candidate(lambda call: "yes" if call.message == "q0" else Fail(400, "Bad prompt"))
    live_project(tmp_path, server, 5)

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.diff["errors"]["candidate"], len(server.calls)) == (2, 4, 10)


@pytest.mark.parametrize("api", APIS)
def test_replies_cut_short_count_against_the_model_whatever_the_checks_say(tmp_path, server, regress, api):
    server.answer = candidate(lambda call: "yes" if call.message == "q0" else Say("", finish="length"))
    live_project(
        tmp_path,
        server,
        4,
        api,
        routes={"default": {"checks": [{"type": "word-count", "value": {"max": 5}}]}},
    )

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.rate("completed")["candidate"]) == (1, 0.25)
    assert outcome.rate("word-count")["candidate"] == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fail(401, "Incorrect API key: sk-never-shown"), "TEST_KEY"),
        (Fail(404, "No such model", code="model_not_found"), "404"),
        (Fail(429, "Quota exceeded", type="insufficient_quota"), "uota"),
        (Fail(400, "Unsupported value", param="temperature"), "temperature"),
    ],
)
def test_what_dooms_every_call_stops_the_run_early(tmp_path, server, regress, monkeypatch, fault, cause):
    monkeypatch.setenv("TEST_KEY", "sk-never-shown")
    server.answer = candidate(lambda call: fault)
    live_project(tmp_path, server, 50, new={"api_key_env": "TEST_KEY", "params": {"temperature": 0}})

    outcome = regress("compare")

    assert outcome.code == 2
    assert "Model new: " in outcome.text
    assert cause in outcome.text
    assert sum(call.model == "new" for call in server.calls) <= 8
    assert "sk-never" not in outcome.text + (tmp_path / "data/reports/v1/new/diff.json").read_text()


def test_a_missing_key_stops_the_run_before_either_model_is_called(tmp_path, server, regress):
    live_project(tmp_path, server, new={"api_key_env": "NO_SUCH_KEY"})

    outcome = regress("compare")

    assert (outcome.code, server.calls) == (2, [])
    assert "NO_SUCH_KEY" in outcome.text


def test_a_retry_after_beyond_the_deadline_is_not_waited_for(tmp_path, server, regress):
    server.answer = candidate(lambda call: Fail(429, headers={"Retry-After": "86400"}))
    live_project(tmp_path, server, 1, new={"deadline": 30})

    assert (regress("compare").code, len(server.calls)) == (2, 2)


def test_concurrency_is_bounded_and_halves_once_for_a_burst_of_429s():
    throttle, active, peaks = Throttle(8, lambda *_: 0, asyncio.sleep), set(), []

    async def call(number, limited):
        async with throttle.slot():
            active.add(number)
            peaks.append(len(active))
            await asyncio.sleep(0)
            active.remove(number)
            if limited:
                raise TransientFailure("429", rate_limited=True)

    async def peak(calls, limited=False):
        peaks.clear()
        await asyncio.gather(*(call(n, limited) for n in range(calls)), return_exceptions=True)
        return max(peaks)

    async def bursts():
        return [await peak(8, limited=True), await peak(8), await peak(200)]

    assert asyncio.run(bursts()) == [8, 4, 8]
