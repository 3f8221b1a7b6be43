"""The projects that the second release stored open whole: every command reads them, and nothing is lost."""

import json
import re
import shutil

import pytest

import regress_pipeline
from regress_pipeline_tests.hardening.stored import (
    AT_THE_VENDOR,
    KEY_VARIABLE,
    PORT,
    RELEASES,
    ruled_answer,
    vouch_for_the_agent,
    write_app,
)
from regress_pipeline_tests.projects import stored_diff
from regress_pipeline_tests.vendor import Vendor

RELEASE = "0.1.0+1ff6204"
COMPARED = {"": "v1", "-judged": "v2", "-ruled": "v1", "-repaired": "v1"}
"""The projects that have a report, each with its current dataset version."""
EXIT_CODES = {"pass": 0, "fail": 1}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Copies a project to where `regress` runs. It has no key, so a call to a model would be an error."""
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    monkeypatch.setenv("DEPLOY", "blue")

    def copy(kind):
        shutil.copytree(RELEASES / f"{RELEASE}{kind}", tmp_path, dirs_exist_ok=True)
        if kind == "-wired":
            write_app(tmp_path)
        return tmp_path

    return copy


def decided(diff):
    return {
        **{key: diff[key] for key in ("verdict", "regressed_cases", "fixed_cases", "baseline_of_record")},
        "rates": [(r["route"], r["check"], r["baseline"], r["candidate"]) for r in diff["rates"]],
        "rulings": {case: change["ruling"] for case, change in diff["rulings"].items()},
    }


def replies(project):
    return {path: path.read_bytes() for path in project.glob("data/store/replies/*/*")}


@pytest.mark.parametrize(
    ("kind", "command"),
    [(kind, "gate") for kind in COMPARED] + [(kind, "compare") for kind in COMPARED if kind != "-ruled"],
)
def test_the_verdict_is_the_same_with_no_call(stored, regress, kind, command):
    project = stored(kind)
    before, held = stored_diff(project, COMPARED[kind]), replies(project)

    outcome = regress(command, "--json")

    assert decided(outcome.diff) == decided(before), outcome.diff["reasons"]
    assert outcome.code == EXIT_CODES[before["verdict"]]
    assert replies(project) == held


def test_with_a_referee_only_what_was_never_asked_is_bought_and_peoples_rulings_hold(
    stored, regress, monkeypatch
):
    before = decided(stored_diff(project := stored("-ruled")))
    port = int(re.search(r"127\.0\.0\.1:(\d+)", (project / "regress.yaml").read_text())[1])
    monkeypatch.setenv(KEY_VARIABLE, "synthetic")
    with Vendor(port=port) as vendor:
        vendor.answer = lambda call: (
            '{"result": "a shop"}' if "<call-" in call.message else ruled_answer(call)
        )

        after = decided(regress("compare", "--json").diff)

    assert (after["verdict"], after["rulings"]) == (before["verdict"], before["rulings"])
    assert after["regressed_cases"].keys() == before["regressed_cases"].keys()
    # The turns that had stopped at a changed call are played on.
    assert all(call.model == "ref" or call.results for call in vendor.calls)


@pytest.mark.parametrize("kind", COMPARED)
def test_the_last_comparison_loads_as_it_was_stored(stored, kind):
    project = stored(kind)
    before = stored_diff(project, COMPARED[kind])

    loaded = regress_pipeline.load_comparison(project=project)

    assert (loaded.verdict, loaded.reasons, loaded.stale) == (before["verdict"], before["reasons"], False)
    regressed = loaded.cases[loaded.cases["status"] == "regressed"]
    assert set(regressed["case_id"]) == set(before["regressed_cases"])
    for table in (loaded.replies, loaded.results):
        assert set(table["case_id"]) == set(loaded.cases["case_id"])
        assert set(table["side"]) == {"baseline", "candidate"}


@pytest.mark.parametrize("kind", [*COMPARED, "-wired", "-pending"])
def test_history_lists_every_run_with_its_verdict_and_cost(stored, regress, kind):
    kept = [json.loads(path.read_text()) for path in stored(kind).glob("data/runs/*/run.json")]

    listed = json.loads(regress("history", "--json").out)["runs"]

    def told(runs):
        return {run["id"]: (run["verdict"], run["candidate"], run["cost_usd"]) for run in runs}

    assert kept and told(listed) == told(kept)


def test_a_new_ruling_joins_those_of_the_referee_and_of_people(stored, regress):
    before = decided(stored_diff(stored("-ruled")))
    listed = regress("review", "--list")
    assert listed.code == 0 and "tool3" in listed.out and "tool3" in before["regressed_cases"]

    assert regress("review", "tool3", "--as", "same", "--reason", "It has moved too.").code == 0

    after = decided(regress("gate", "--json").diff)
    assert after["rulings"] == before["rulings"] | {"tool3": "same"}
    assert set(after["regressed_cases"]) == set(before["regressed_cases"]) - {"tool3"}


def test_a_repair_is_proven_again_from_its_stored_replies(stored, regress):
    held = replies(project := stored("-repaired"))

    outcome = regress("fix")

    assert outcome.code == 0 and "no code fence" in outcome.out, outcome.text
    assert replies(project) == held


def test_functions_headers_and_tool_loops_are_not_run_again(stored, regress):
    vouch_for_the_agent(project := stored("-wired"))

    assert [regress("compare", model).code for model in ("new", "agent")] == [0, 0]
    assert not (project / "app/calls").exists()


def test_a_pending_batch_is_collected_and_not_bought_again(stored, regress, monkeypatch):
    project = stored("-pending")
    held = json.loads((project / AT_THE_VENDOR).read_text())
    monkeypatch.setenv(KEY_VARIABLE, "synthetic")
    with Vendor(port=PORT) as vendor:
        vendor.batches = held["batches"]
        vendor.files = {name: [line.encode() for line in lines] for name, lines in held["files"].items()}

        outcome = regress("compare", "--batch", "--json")

    assert outcome.diff["verdict"] == "pass", outcome.diff["reasons"]
    assert (vendor.calls, vendor.batched) == ([], [])
    assert len(replies(project)) == 6 and not list(project.glob("data/store/batches/*/*.json"))


@pytest.mark.parametrize("kind", [*COMPARED, "-wired", "-pending"])
def test_prune_removes_none_of_their_replies(stored, regress, kind):
    held = replies(project := stored(kind))

    assert regress("prune", "--yes").code == 0

    assert held and replies(project) == held
