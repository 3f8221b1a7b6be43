"""A reply is bought once."""

import itertools
import subprocess
import threading
import time
from collections import Counter

import pytest

from regress_pipeline_tests.loopback import Fail, Say
from regress_pipeline_tests.projects import BIN, live_project, numbered_cases, write_config

pytestmark = pytest.mark.slow


def asked(server):
    found = Counter((call.model, call.message) for call in server.calls)
    server.calls.clear()
    return found


def test_only_a_new_case_or_a_changed_request_is_bought(tmp_path, server, regress):
    live_project(tmp_path, server, 2, new={"price": {"input": 1, "output": 2}})
    first = regress("compare", "--json").diff
    assert len(asked(server)) == 4
    assert regress("compare", "--json").diff == first  # With the original latency and cost.

    live_project(
        tmp_path, server, 3, routes={"default": {"checks": [{"type": "word-count", "value": {"max": 1}}]}}
    )
    assert regress("compare").code == 0
    assert asked(server) == {("old", "q2"): 1, ("new", "q2"): 1}

    live_project(tmp_path, server, 3, new={"params": {"tool_choice": "none"}})
    regress("compare")
    assert asked(server) == {("new", f"q{n}"): 1 for n in range(3)}


def test_samples_are_distinct_and_the_same_on_a_rerun(tmp_path, server, regress):
    letters = itertools.cycle("ABC")
    server.answer = lambda call: next(letters) if call.model == "new" else "A"
    checks = [{"type": "equals", "value": letter, "name": letter} for letter in "ABC"]
    live_project(tmp_path, server, 1, gate={"samples": 3}, routes={"default": {"checks": checks}})

    for _ in range(2):
        outcome = regress("compare", "--json")
        assert [outcome.rate(letter)["candidate"] for letter in "ABC"] == [1 / 3] * 3
    assert asked(server)["new", "q0"] == 3


def test_a_model_against_itself_is_bought_once_and_says_so(tmp_path, server, regress):
    live_project(tmp_path, server, 2)

    assert "nothing was compared" in regress("compare", "old").out
    assert asked(server) == {("old", "q0"): 1, ("old", "q1"): 1}


def test_a_refresh_takes_effect_only_when_it_is_complete(tmp_path, server, regress):
    live_project(tmp_path, server, 2, gate={"samples": 1})
    regress("compare")
    asked(server)

    server.answer = lambda call: "yes" if call.model == "old" else "no" if call.message == "q0" else Fail(400)
    assert regress("compare", "--refresh").code == 2
    assert len(asked(server)) == 4
    assert regress("compare").code == 0

    server.answer = lambda call: "no"
    assert regress("compare", "--refresh").code == 1
    assert regress("compare").code == 1
    assert asked(server) == {("new", "q1"): 1}


def test_a_truncated_stored_reply_is_bought_again_and_reported(tmp_path, server, regress):
    live_project(tmp_path, server, 1)
    regress("compare")
    asked(server)
    next((tmp_path / "data/store/replies").rglob("*.json")).write_text('{"format": 1, "rou')

    outcome = regress("compare")

    assert (outcome.code, len(asked(server))) == (0, 1)
    assert "1 stored reply could not be read" in outcome.out


def test_a_kill_loses_only_the_calls_in_flight(tmp_path, server, regress, monkeypatch):
    count, halfway, released = itertools.count(1), threading.Event(), threading.Event()

    def answer(call):
        if next(count) > 40:
            halfway.set()
            released.wait(60)
        return "yes"

    server.answer = answer
    keys = {"concurrency": 4, "api_key_env": "TEST_KEY"}
    live_project(tmp_path, server, 40, old=keys, new=keys)
    monkeypatch.setenv("TEST_KEY", "sk-never-on-disk")
    with subprocess.Popen([BIN / "regress", "compare"], cwd=tmp_path) as process:
        assert halfway.wait(120)
        process.kill()
    released.set()

    assert regress("compare").code == 0
    assert 80 < asked(server).total() <= 80 + 8
    monkeypatch.delenv("TEST_KEY")
    assert (regress("compare").code, server.calls) == (0, [])
    assert not list((tmp_path / "data/store/claims").iterdir())
    assert not any(b"sk-never" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_two_runs_at_once_buy_the_shared_baseline_once(tmp_path, server):
    both_running = threading.Barrier(2, timeout=120)

    def answer(call):
        if call.model != "old" and call.message == "q0":
            both_running.wait()
        while call.model == "old" and {"a", "b"} - {seen.model for seen in server.calls}:
            time.sleep(0.01)
        return Say("yes")

    server.answer = answer
    live_project(tmp_path, server, numbered_cases(30))
    write_config(
        tmp_path, candidate="a", models={name: server.entry("chat", name) for name in ("old", "a", "b")}
    )

    runs = [subprocess.Popen([BIN / "regress", "compare", name], cwd=tmp_path) for name in "ab"]

    assert [process.wait() for process in runs] == [0, 0]
    assert list(asked(server).values()) == [1] * 90
