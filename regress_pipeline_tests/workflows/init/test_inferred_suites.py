"""Suites that `regress init` infers, run on replies whose faults are known."""

import json
import re

import pytest
import yaml

from regress_pipeline.example import write_example
from regress_pipeline_tests.projects import write_lines

_REPLIES = ("claude-sonnet-5", "claude-sonnet-5-5")


def infer(root, regress, log, replies, *flags):
    """Only `models` is changed, to the recorded replies."""
    (root / "regress.yaml").unlink()
    assert regress("init", log, "--no-names", *flags).code == 0
    models = {name: {"provider": "recorded", "path": path} for name, path in replies.items()}
    path = root / "regress.yaml"
    path.write_text(re.sub(r"(?m)^models:\n(  .*\n)+", f"models: {json.dumps(models)}\n", path.read_text()))


def rename_everything(root):
    names = {}

    def new(name):
        return names.setdefault(name, f"n{99 - len(names)}")

    for file in ("production", *_REPLIES):
        path = root / f"{file}.jsonl"
        records = [json.loads(line) for line in path.read_text().splitlines()]
        for record in records:
            if "route" in record:
                record["route"] = new(record["route"])
            record["output"] = re.sub(r'"(\w+)"(?=\s*:)', lambda key: f'"{new(key[1])}"', record["output"])
            for call in record.get("tool_calls", []):
                call.update(name=new(call["name"]), args={new(k): v for k, v in call["args"].items()})
        write_lines(path, records)
    assert len(names) > 20


@pytest.mark.slow
@pytest.mark.parametrize("renamed", [False, True])
def test_a_real_upgrade_gives_the_published_cases_and_no_others(sonnet_upgrade, regress, renamed):
    if renamed:
        rename_everything(sonnet_upgrade)
    replies = {name: f"{name}.jsonl" for name in _REPLIES}
    infer(sonnet_upgrade, regress, "production.jsonl", replies, "--candidate", _REPLIES[1], "--no-judge")
    published = json.loads((sonnet_upgrade / "expected.json").read_text())["regressed_cases"]

    compared = regress("compare", "--json")

    assert (compared.code, set(compared.diff["regressed_cases"])) == (1, set(published))
    assert regress("compare", _REPLIES[0]).code == 0


@pytest.fixture
def example(tmp_path, regress):
    write_example(tmp_path)
    replies = {name: f"data/replies/{name}.jsonl" for name in ("baseline", "good", "bad")}
    infer(tmp_path, regress, "data/logs", replies, "--no-judge")
    return tmp_path


@pytest.mark.slow
def test_every_broken_reply_of_the_example_is_found_and_the_good_candidate_passes(example, regress):
    def replies(model):
        records = map(json.loads, (example / f"data/replies/{model}.jsonl").read_text().splitlines())
        return {record["id"]: (record["output"], record["tool_calls"]) for record in records}

    logged = map(json.loads, (example / "data/logs/production.jsonl").read_text().splitlines())
    baseline, bad = replies("baseline"), replies("bad")
    broken = {
        turn["request_id"] for turn in logged if bad[turn["request_id"]] != baseline[turn["request_id"]]
    }

    failed = regress("compare", "bad", "--json")
    assert (failed.code, set(failed.diff["regressed_cases"])) == (1, broken)
    regressed = {(r["route"], r["check"]) for r in failed.diff["rates"] if r["status"] == "regressed"}
    assert regressed >= {
        *(("rides", check) for check in ("tool-set", "answered", "tool-args", "arg-format", "length")),
        *(("billing", check) for check in ("tool-set", "answered", "tool-args")),
        *(("repairs", check) for check in ("fields", "is-json", "note-length")),
    }
    good = regress("compare", "good", "--json")
    assert (good.code, good.diff["regressed_cases"]) == (0, {})


@pytest.mark.slow
def test_the_audit_catches_95_percent_on_each_route_and_fewer_without_a_check(example, regress):
    def shares():
        """Without the damage that only a judge can see in replies of a few words."""
        found = regress("audit", "--json").diff["entries"]
        found = [entry for entry in found if entry["kind"] not in ("off-subject", "other-language", "echoed")]
        caught, total = (
            {e["route"]: sum(o[key] for o in found if o["route"] == e["route"]) for e in found}
            for key in ("caught", "total")
        )
        return {route: caught[route] / total[route] for route in total}

    whole = shares()
    assert len(whole) == 3
    assert min(whole.values()) >= 0.95

    config = yaml.safe_load((example / "regress.yaml").read_text())
    for route in config["routes"].values():
        route["checks"] = [check for check in route["checks"] if check["type"] not in ("tool-args", "fields")]
    (example / "regress.yaml").write_text(json.dumps(config))
    assert all(share < whole[route] - 0.05 for route, share in shares().items())
