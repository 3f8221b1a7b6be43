"""What a real Dagster instance holds after each kind of run says the same as the files."""

import json
import os
import signal

import pytest

from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline_tests.loopback import Fail
from regress_pipeline_tests.orchestration.instance import GATE, NO_DRIFT
from regress_pipeline_tests.projects import live_project, recorded_project, stored_diff

DOWN = Fail(503)
A_CENT = {"price": {"input": 100, "output": 0}, "max_retries": 0}


def shown(result, key):
    events = result.get_asset_materialization_events()
    found = {event.asset_key.to_user_string(): event.materialization.metadata for event in events}
    return {name: entries[key].value for name, entries in found.items() if key in entries}


def test_a_middle_asset_leaves_the_gate_stale_until_diff_is_made(tmp_path, dagster):
    recorded_project(tmp_path, ["yes"], ["yes"])
    dagster.run()

    assert dagster.run("check_results").success

    assert not (tmp_path / "data/reports/v1/new/diff.json").exists()
    assert (dagster.gate.passed, dagster.gate.partition) == (False, "v1|new")
    assert dagster.gate.description.startswith("stale: For a verdict, click Jobs > compare > Materialize all")
    assert "`regress compare new" in dagster.gate.description
    [seen] = dagster.instance.fetch_observations(GATE.asset_key, limit=5).records
    assert seen.asset_observation.metadata["verdict"].value == "stale"
    assert "PASS" not in seen.asset_observation.metadata["table"].value
    assert dagster.red_gates() == ["v1|new"]
    assert dagster.overview()["verdict"] == "stale" and "report_html" not in dagster.overview()
    assert dagster.run("confirmations", "diff").success and dagster.gate.passed


def outage_of_replies(root, server):
    live_project(root, server, new=A_CENT)
    return lambda call: DOWN if (call.model, call.message) == ("new", "q1") else "yes"


def outage_of_grades(root, server):
    judges = {"judge": server.entry("chat", "judge", max_retries=0)}
    rubric = {"type": "llm-rubric", "value": "It agrees.", "judge": "judge"}
    live_project(root, server, judges=judges, routes={"default": {"checks": [rubric]}})
    return lambda call: DOWN if call.model == "judge" else "yes"


def outage_of_confirmations(root, server):
    live_project(root, server, new=A_CENT)
    slips = iter(["no"])
    return lambda call: next(slips, DOWN) if (call.model, call.message) == ("new", "q1") else "yes"


def mended(call):
    return json.dumps({"reason": "It does.", "pass": True, "score": 1}) if call.model == "judge" else "yes"


@pytest.mark.parametrize(
    ("outage", "red", "assets"),
    [
        (outage_of_replies, "outputs", ["baseline_outputs", "candidate_outputs", "check_results"]),
        (outage_of_grades, "check_results", ["check_results"]),
        (outage_of_confirmations, "confirmations", []),
    ],
)
def test_the_step_that_met_an_outage_is_red_and_the_diff_is_whole(
    tmp_path, server, dagster, outage, red, assets
):
    server.answer = outage(tmp_path, server)
    assets = [*assets, "confirmations", "diff"]

    result = dagster.run()

    diff, [failure] = stored_diff(tmp_path), result.get_step_failure_events()
    assert diff["verdict"] == "error" and diff["rates"] and "HTTP 503" in diff["reasons"][0]
    assert failure.step_key == red and {red, "diff"} <= dagster.to_retry(result)
    assert "click Re-execute > From failure" in failure.step_failure_data.user_failure_data.description
    assert [dagster.failed(asset) for asset in assets] == [["v1|new"]] * len(assets)
    assert [row.evaluation.description for row in dagster.history()] == [f"error: {diff['reasons'][0]}"]

    server.answer = mended
    assert dagster.run(*assets).success and dagster.gate.passed


def test_outputs_alone_are_red_in_an_outage_and_ask_no_judge(tmp_path, server, dagster):
    outage_of_grades(tmp_path, server)
    server.answer = lambda call: Fail(400, "Down for repairs.") if call.message == "q1" else "yes"

    assert not dagster.run("golden_set", "baseline_outputs", "candidate_outputs").success

    assert "judge" not in {call.model for call in server.calls}
    assert "Down for repairs" in dagster.gate.description
    assert "Materialize all" in dagster.gate.metadata["next"].value


@pytest.mark.parametrize("file", ["cases.jsonl", "regress.yaml"])
def test_a_run_that_breaks_early_fails_its_own_gate_and_no_other(tmp_path, dagster, file):
    recorded_project(tmp_path, ["yes"], ["yes"])
    dagster.run(model="old")
    dagster.run()
    (tmp_path / file).write_text("{ [")

    assert not dagster.run().success

    rows = [(row.partition, row.status.name) for row in dagster.history()]
    assert rows == [("v1|new", "FAILED"), ("v1|new", "SUCCEEDED"), ("v1|old", "SUCCEEDED")]
    assert dagster.red_gates() == ["v1|new"] and dagster.overview()["verdict"] == "error"
    assert all(
        info.is_current for info in dagster.instance.event_log_storage.get_asset_check_partition_info([GATE])
    )
    assert file in dagster.gate.description and dagster.gate.metadata["compared"].value.startswith("new")
    assert [stored_diff(tmp_path, model=model)["verdict"] for model in ("old", "new")] == ["pass", "error"]


def test_a_run_that_is_terminated_fails_its_gate(tmp_path, server, dagster):
    live_project(tmp_path, server, cases=1)
    server.answer = lambda call: (call.model == "new" and os.kill(os.getpid(), signal.SIGINT)) or "yes"

    assert not dagster.run().success

    assert "was stopped" in dagster.gate.description


def test_a_verdict_that_the_command_gives_without_a_run_reaches_the_gate(tmp_path, at_home, regress):
    dagster = at_home
    recorded_project(tmp_path, ["yes"] * 4, ["yes"] * 3 + ["no"])
    assert regress("compare").code == 1 and len(dagster.history()) == 1

    assert regress("gate", "--max-drop", "0.5", "--min-ratio", "0.5").code == 0 and dagster.gate.passed

    (tmp_path / "regress.yaml").write_text("{ [")
    assert regress("compare").code == 2
    assert (dagster.gate.passed, dagster.gate.partition) == (False, "v1|new")


def test_materialize_all_buys_no_refresh_and_hides_no_drift(tmp_path, server, dagster, regress):
    live_project(tmp_path, server, cases=10)
    result = dagster.run(job=None)
    assert result.success and "refresh_baseline" in shown(result, "skipped")["baseline_drift"]
    assert dagster.history(NO_DRIFT)[0].status.name == "PLANNED"  # Shown as skipped.

    assert regress("promote", "old").code == 0
    server.answer = lambda call: "no" if call.model == "old" else "yes"
    refresh = build_definitions(tmp_path).resolve_job_def("refresh_baseline")
    everything = dagster.backfill("diff", "baseline_drift")
    assert refresh.execute_in_process(instance=dagster.instance, tags=everything).success
    assert not refresh.execute_in_process(instance=dagster.instance, raise_on_error=False).success
    server.calls.clear()

    assert dagster.run(job=None).success and not server.calls
    last = dagster.history(NO_DRIFT)[0].evaluation
    assert (last.passed, last.description) == (False, "From the last refresh: fail: 10 cases regressed")
    assert dagster.overview("baseline_drift")["verdict"] == "fail"

    only_the_check = refresh.get_subset(asset_selection=set(), asset_check_selection={NO_DRIFT})
    assert only_the_check.execute_in_process(instance=dagster.instance).success and not server.calls
    assert dagster.history(NO_DRIFT)[0].evaluation.description == last.description


def test_each_asset_shows_what_it_bought_and_diff_the_total(tmp_path, server, dagster):
    live_project(tmp_path, server, old=A_CENT, new=A_CENT)
    itself = shown(dagster.run(model="old"), "bought_in_this_run")
    assert (itself["baseline_outputs"], itself["candidate_outputs"]) == ("3 replies, $0.0300", "nothing")
    server.calls.clear()
    server.answer = lambda call: "no" if call.message == "q1" else "yes"

    result = dagster.run()

    calls = len(server.calls)
    assert shown(result, "bought_in_this_run") == {
        "baseline_outputs": "nothing",
        "candidate_outputs": "3 replies, $0.0300",
        "check_results": "nothing",
        "confirmations": f"{calls - 3} calls, ${(calls - 3) / 100:.4f}",
    }
    assert shown(result, "total_bought_in_this_run") == {"diff": f"{calls} calls, ${calls / 100:.4f}"}
    assert shown(result, "cost_usd") == {"diff": calls / 100}


def test_every_job_schedule_and_sensor_says_what_it_does(tmp_path):
    recorded_project(tmp_path, ["yes"], ["yes"])
    built = build_definitions(tmp_path)

    assert [one.name for one in (*built.jobs, *built.schedules, *built.sensors) if not one.description] == []
