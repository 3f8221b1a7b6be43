import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import mean

import jsonschema
import pytest
import yaml

from regress_pipeline.errors import RegressError
from regress_pipeline.example import write_example

ROOT = Path(__file__).parents[2]
LOG = ROOT / "data/logs/production.jsonl"
MODELS = ("baseline", "good", "bad")


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="module")
def log():
    return read(LOG)


@pytest.fixture(scope="module")
def replies():
    return {model: {r["id"]: r for r in read(ROOT / f"data/replies/{model}.jsonl")} for model in MODELS}


@pytest.fixture(scope="module")
def config():
    return yaml.safe_load((ROOT / "regress.yaml").read_text(encoding="utf-8"))


def test_the_committed_files_are_what_the_generator_writes(tmp_path):
    written = write_example(tmp_path)

    assert len(written) == 5
    for path in written:
        name = path.relative_to(tmp_path)
        assert path.read_bytes() == (ROOT / name).read_bytes(), f"{name} is stale: see data/README.md"


def test_a_users_own_file_is_replaced_only_on_request(tmp_path):
    own = tmp_path / "regress.yaml"
    own.write_text("mine")

    with pytest.raises(RegressError, match=r"would replace .*regress\.yaml"):
        write_example(tmp_path)
    assert list(tmp_path.iterdir()) == [own]
    assert own.read_text() == "mine"

    command = [sys.executable, "-m", "regress_pipeline.example", str(tmp_path), "--overwrite"]
    subprocess.run(command, check=True, capture_output=True, cwd=ROOT)
    assert own.read_bytes() == (ROOT / "regress.yaml").read_bytes()


def test_every_route_has_repeats_edge_turns_and_more_turns_than_are_sampled(log, config):
    for route in config["routes"]:
        turns = [turn for turn in log if turn["route"] == route]
        distinct = {(turn["input"].strip().casefold(), str(turn["history"])) for turn in turns}

        assert config["datasets"]["v1.0.0"]["per_route"] < len(distinct) < len(turns)
        assert any("edge" in turn["tags"] for turn in turns)


def test_the_log_has_histories_tool_results_and_rounds(log):
    calls = [call for turn in log for call in turn["tool_calls"]]
    follow_ups = [turn for turn in log if turn["history"]]

    assert all("result" in call for call in calls)
    assert {call["round"] for call in calls} == {0, 1}
    assert {tuple(m["role"] for m in turn["history"]) for turn in follow_ups} == {("user", "assistant")}
    assert max(Counter(turn["input"] for turn in follow_ups).values()) > 1


@pytest.mark.parametrize(
    ("kind", "reserved"),
    [
        (r"@[\w.]+\w", r"@example\.(com|org|net)"),
        (r"\b\d{3}[ -]\d{4}\b", r"555[ -]01\d\d"),
        (r"\d{4}(?: \d{4}){3}", r"4111( 1111){3}|(5555 ){3}4444|4242( 4242){3}"),
    ],
    ids=["e-mail", "phone", "card"],
)
def test_pii_is_in_the_log_belongs_to_nobody_and_is_in_no_reply(kind, reserved, replies):
    found = re.findall(kind, LOG.read_text(encoding="utf-8"))

    assert found
    assert all(re.fullmatch(reserved, value) for value in found)
    assert not re.search(kind, str(replies))


def test_logged_calls_fit_their_tools(log, config):
    for turn in log:
        tools = {
            tool["name"]: tool["parameters"] for tool in config["routes"][turn["route"]].get("tools", [])
        }
        for call in turn["tool_calls"]:
            jsonschema.validate(call["args"], tools[call["name"]])


def test_every_model_answers_every_logged_turn(log, replies):
    for model in MODELS:
        assert list(replies[model]) == [turn["request_id"] for turn in log]


def test_the_bad_candidate_breaks_only_turns_that_every_sample_keeps(log, replies):
    def behaviour(model, turn):
        reply = replies[model][turn["request_id"]]
        return reply["output"], reply["tool_calls"]

    broken = [turn for turn in log if behaviour("bad", turn) != behaviour("baseline", turn)]

    assert {turn["route"] for turn in broken} == {"rides", "billing", "repairs"}
    assert all("edge" in turn["tags"] for turn in broken)


def test_the_bad_candidates_latency_and_cost_move_in_opposite_directions(log, replies):
    def ratio(route, metric):
        ids = [turn["request_id"] for turn in log if turn["route"] == route]
        return mean(replies["bad"][id_][metric] / replies["baseline"][id_][metric] for id_ in ids)

    assert ratio("rides", "latency_ms") < 0.8 < 1.2 < ratio("rides", "cost_usd")
    assert ratio("billing", "cost_usd") < 0.8 < 1.2 < ratio("billing", "latency_ms")
