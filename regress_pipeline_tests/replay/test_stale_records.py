"""A baseline of record stands for how the app did when it was promoted."""

import json
import sys
from datetime import datetime, timedelta

import pytest

from regress_pipeline_tests.comparison.test_promotion import bought, drift, record, routes
from regress_pipeline_tests.loopback import Fail, Loopback
from regress_pipeline_tests.projects import live_project, write_lines

pytestmark = pytest.mark.slow

FEW = {"promote": {"samples": 4}}
UNRELATED = {"v1": {"file": "cases.jsonl"}, "v2": {"file": "other.jsonl"}}


def other_cases(root):
    write_lines(root / "other.jsonl", [{"id": f"d{n}", "input": f"r{n}"} for n in range(5)])


def parser(root, body):
    (root / "app.py").write_text(f"def clean(text): return {body}")


@pytest.fixture
def parsed(regress, server, tmp_path):
    server.answer = lambda call: f"yes {call.message}"
    parser(tmp_path, "text[:3]")
    checks = [{"type": "starts-with", "value": "yes"}]
    config = FEW | {"routes": {"default": {"parser": "app:clean", "checks": checks}}}
    live_project(tmp_path, server, 10, **config)
    assert regress("promote", "old").code == 0
    return config


def test_a_broken_parser_fails_and_is_not_promoted(parsed, regress, tmp_path):
    parser(tmp_path, "{'yes q0': 'yes'}[text]")
    promoted = record(tmp_path)
    done = regress("compare", "old", "--json")
    rate = done.rate("starts-with")
    assert (done.code, rate["baseline"], rate["candidate"]) == (1, 1, 0.1)
    assert [regress("promote", how).code for how in ("old", "--saved")] == [2, 2]
    assert record(tmp_path) == promoted


def test_a_harmless_parser_edit_passes_and_is_promoted_for_free(parsed, regress, server, tmp_path):
    parser(tmp_path, "text[:3] + '!'")
    bought(server)
    done = regress("compare", "old", "--json")
    assert done.code == 0 and "gives something else for 10" in " ".join(done.diff["notes"])
    assert "it passed the gate" in regress("promote", "old").out
    assert (record(tmp_path)[1]["replies"][0]["promoted_text"], bought(server)) == ("yes!", {})


def test_a_parser_edit_is_not_compared_with_itself_on_new_cases(parsed, regress, server, tmp_path):
    other_cases(tmp_path)
    live_project(tmp_path, server, 10, datasets=UNRELATED, **parsed)
    parser(tmp_path, "{'yes r0': 'yes'}[text]")
    done = regress("compare", "old")
    assert done.code == 2 and "The parser of default has changed" in done.text


def test_a_record_without_parsed_text_passes_until_the_parser_fails_on_more(parsed, regress, tmp_path):
    header, *lines = record(tmp_path)
    lines = [line | {"route": None, "replies": [{"output": line["replies"][0]["output"]}]} for line in lines]
    write_lines(tmp_path / "data/baselines/v1.jsonl", [header, *lines])
    for faults, code in [(9, 2), (1, 0), (2, 2)]:
        parser(tmp_path, f"text if text >= 'yes q{faults}' else None")
        done = regress("compare", "old")
        assert done.code == code and "does not say" in " ".join(done.text.split())
    assert regress("promote", "old").code == 2
    assert regress("promote", "old", "--force", "--reason", "It is stricter.").code == 0
    assert regress("compare", "old").code == 0


def test_a_version_that_extends_nothing_has_the_records_request(regress, server, tmp_path):
    server.answer = lambda call: "no" if "Be curt" in json.dumps(call.body) else "yes"
    other_cases(tmp_path)
    live_project(tmp_path, server, routes=routes("Be kind."), **FEW)
    regress("promote", "old")
    live_project(tmp_path, server, routes=routes("Be curt."), datasets=UNRELATED, **FEW)

    assert regress("compare", "old").code == 1
    assert regress("promote", "old").code == 2
    assert regress("promote", "--saved").code == 0
    assert record(tmp_path, "v2")[0]["routes"]["default"]["system"] == "Be kind."


def test_edited_code_is_not_compared_with_itself_on_new_cases(regress, server, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    config = FEW | {"models": {"old": {"provider": "python", "function": "app:clean"}}, "candidate": "old"}
    other_cases(tmp_path)
    parser(tmp_path, "'yes'")
    live_project(tmp_path, server, **config)
    regress("promote")
    live_project(tmp_path, server, datasets=UNRELATED, **config)
    assert regress("compare").code == 0

    parser(tmp_path, "'yes' if text == 'r0' else 'no'")
    done = regress("compare")
    assert done.code == 2 and "both sides would get the change" in " ".join(done.text.split())


def test_a_failed_refresh_is_not_promoted_as_the_baseline(regress, server, tmp_path):
    live_project(tmp_path, server, 5, **FEW)
    regress("promote", "old")
    promoted = record(tmp_path)
    server.answer = lambda call: "no"
    assert regress("compare", "old", "--refresh").code == 1

    assert "has not passed the gate" in regress("promote", "old").err
    assert regress("promote", "--saved").code == 0
    assert record(tmp_path) == promoted


@pytest.mark.parametrize("saves_identity", [True, False])
def test_another_endpoint_is_not_promoted_as_the_baseline(
    regress, server, tmp_path, monkeypatch, saves_identity
):
    live_project(tmp_path, server, models={"old": {"provider": "openai"}}, candidate="old", **FEW)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    regress("promote")
    header, *lines = record(tmp_path)
    if not saves_identity:
        header["routes"]["default"].pop("identity", None)
        write_lines(tmp_path / "data/baselines/v1.jsonl", [header, *lines])

    with Loopback(lambda call: "no") as elsewhere:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{elsewhere.url}/v1")
        assert [regress("promote", how).code for how in ("old", "--saved")] == [2, 2]
    assert record(tmp_path) == [header, *lines]


@pytest.mark.parametrize(("hours", "verdict", "calls"), [(5, "pass", 1), (7, "fail", 10)])
def test_a_broken_refresh_is_carried_on_only_while_it_is_recent(
    regress, server, tmp_path, hours, verdict, calls
):
    live_project(tmp_path, server, 10, gate={"samples": 1}, **FEW)
    regress("promote", "old")
    server.answer = lambda call: Fail(400) if call.message == "q9" else "yes"
    assert drift(tmp_path).verdict == "error"
    for path in tmp_path.glob("data/store/replies/*/*.json"):
        stored = json.loads(path.read_text())
        then = datetime.fromisoformat(stored["round"]["bought_in"]) - timedelta(hours=hours)
        stored["round"]["bought_in"] = then.isoformat()
        path.write_text(json.dumps(stored))

    server.answer = lambda call: "yes" if call.message == "q9" else "no"
    bought(server)
    assert (drift(tmp_path).verdict, bought(server)["old"]) == (verdict, calls)
