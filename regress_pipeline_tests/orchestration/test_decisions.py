"""From a verdict to a decision by jobs alone, and the checks that follow the project meanwhile."""

from collections import Counter

import dagster as dg
import pytest

from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline.privacy.scrubber import Scrubbed, Scrubber
from regress_pipeline_tests.orchestration.instance import GATE, NO_DRIFT
from regress_pipeline_tests.orchestration.tickets import ticket_project
from regress_pipeline_tests.projects import live_project, recorded_project, write_config, write_lines

PROVEN = dg.AssetCheckKey(dg.AssetKey("prompt_repair"), "proven")
A_CENT = {"price": {"input": 100, "output": 0}}


def said(dagster, result):
    return "\n".join(event.user_message for event in dagster.instance.all_logs(result.run_id))


def test_a_backfill_repairs_and_no_later_run_hides_the_repair(tmp_path, server, dagster):
    ticket_project(tmp_path, server)
    dagster.run()
    assert "click Jobs > fix > Materialize and pick v1 and new" in dagster.gate.metadata["next"].value

    assert dagster.run(job="fix", tags=dagster.backfill("prompt_repair")).success
    assert dagster.history(PROVEN)[0].evaluation.passed
    shown = dagster.overview("prompt_repair")
    assert "write_fix" in shown["next"] and "--write" not in str(shown) and list(shown)[-1] == "default: diff"

    server.calls.clear()
    dagster.run(job="fix", tags=dagster.backfill("prompt_repair", "diff"))
    assert dagster.overview("prompt_repair")["default: diff"] == shown["default: diff"]
    assert dagster.history(PROVEN)[0].evaluation.passed

    assert dagster.run(job="write_fix").success and not server.calls
    assert "pick v1 and new-fixed" in dagster.overview("prompt_repair")["next"]


def test_a_repair_that_is_not_proven_is_a_red_check(tmp_path, server, dagster):
    ticket_project(tmp_path, server, repairable=False)
    dagster.run()

    dagster.run(job="fix")

    check = dagster.history(PROVEN)[0].evaluation
    assert (check.passed, check.severity.name) == (False, "ERROR") and "not repaired" in check.description


def test_a_changed_answer_leads_to_the_review_page(tmp_path, dagster):
    cases = [{"id": "c0", "input": "q0", "expect": {"output": "yes"}}]
    recorded_project(tmp_path, ["yes"], ["no"], cases, routes={"default": {"checks": [{"type": "equals"}]}})

    dagster.run()

    step = dagster.gate.metadata["next"].value
    assert f"`REGRESS_PROJECT={tmp_path} regress review --model new --dataset v1`" in step
    assert "Jobs > fix" not in step  # A recorded model has no prompt.


def test_promoting_needs_a_pass_and_puts_the_other_verdicts_out_of_date(tmp_path, server, dagster):
    live_project(tmp_path, server)
    refused = dagster.launch("promote")
    [failure] = refused.get_step_failure_events()
    assert failure.step_failure_data.error.context is None  # Another exception may quote a log.
    assert "these are settings: `force`, `reason`" in failure.step_failure_data.user_failure_data.description

    dagster.run(model="old")
    dagster.run()
    assert "promote > Launchpad, set `model: new` and `dataset: v1`" in dagster.gate.metadata["next"].value
    assert "new is now the baseline of record" in said(dagster, dagster.launch("promote", model="new"))

    assert sorted(dagster.red_gates()) == ["v1|new", "v1|old"]
    assert "out of date" in dagster.history()[1].evaluation.metadata["reason"].value
    assert dagster.overview()["next"] == "new is the baseline of record now."


def test_the_sensor_says_of_a_promotion_what_the_job_says(tmp_path, server, dagster, regress):
    live_project(tmp_path, server)
    dagster.run()
    assert regress("promote", "new").code == 0

    dagster.tick()

    assert dagster.overview()["next"] == "new is the baseline of record now."


def test_the_sensor_follows_the_reports_and_the_configuration(tmp_path, server, dagster, regress):
    live_project(tmp_path, server)
    dagster.run()
    events = len(dagster.instance.all_logs(dagster.history()[0].run_id))
    dagster.tick()
    assert dagster.gate.passed and len(dagster.instance.all_logs(dagster.history()[0].run_id)) == events

    live_project(tmp_path, server, new={"model": "other"})
    dagster.tick()
    assert dagster.red_gates() == ["v1|new"] and "out of date" in dagster.overview()["reason"]

    assert regress("compare").code == 0
    dagster.tick()
    assert dagster.gate.passed and dagster.overview()["verdict"] == "pass"

    (tmp_path / "data/reports/v1/new/diff.json").unlink()
    dagster.tick()
    assert dagster.overview()["verdict"] == "stale"


def test_a_run_that_dies_without_a_word_leaves_a_red_gate(tmp_path, dagster):
    recorded_project(tmp_path, ["yes"], ["yes"])
    dagster.run()
    job = build_definitions(tmp_path).resolve_job_def("compare")
    killed = dagster.instance.create_run_for_job(job, tags={"dagster/partition": "v1|new"})
    dagster.tick()
    assert dagster.history()[0].status.name == "PLANNED"

    dagster.instance.report_run_failed(killed)
    dagster.tick()
    dagster.tick()

    assert "loses a worker" in dagster.gate.description and dagster.overview()["verdict"] == "error"
    assert dagster.history(GATE)[0].run_id == killed.run_id


def test_adopting_a_refresh_has_its_price_told_first_and_turns_the_check_green(tmp_path, server, dagster):
    live_project(tmp_path, server, cases=10, old=A_CENT)
    dagster.launch("promote", model="old")
    server.answer = lambda call: "no" if call.message in ("q1", "q2", "q3") else "yes"
    dagster.launch("refresh_baseline")
    step = dagster.history(NO_DRIFT)[0].evaluation.metadata["next"].value
    server.calls.clear()

    assert dagster.launch("promote", refreshed=True).success

    bought = len(server.calls)
    assert (
        bought and f"buys {bought} more replies, for about ${bought / 100:.4f}: click Jobs > promote" in step
    )
    assert dagster.history(NO_DRIFT)[0].evaluation.passed
    assert dagster.overview("baseline_drift")["verdict"] == "pass"


@pytest.fixture
def logged(tmp_path, server):
    def log(name, route, count):
        turns = [
            {"request_id": f"{name}{n}", "route": route, "input": f"{name} {n}", "output": "yes"}
            for n in range(count)
        ]
        write_lines(tmp_path / f"{name}.log.jsonl", turns)

    models = {name: server.entry("chat", name) for name in ("old", "new")}
    drawn = {"logs": {"paths": "*.log.jsonl"}, "pii": {"names": False}, "datasets": {"v1": {"per_route": 20}}}
    write_config(tmp_path, models=models, **drawn)
    log("monday", "default", 78)
    return log


def test_a_stale_set_shows_beside_the_verdict_and_a_job_drafts_the_next(tmp_path, dagster, logged):
    dagster.run()
    assert "still matches" in dagster.gate.metadata["traffic"].value

    logged("tuesday", "refunds", 22)
    dagster.run()

    assert dagster.gate.passed and "No case stands for 22.0%" in dagster.gate.metadata["traffic"].value
    assert "To draft the next version, click Jobs > update" in dagster.gate.metadata["next"].value
    assert "Drafted v2" in said(dagster, dagster.launch("update"))
    assert (tmp_path / "data/datasets/golden-v2.jsonl").exists()


def test_a_leak_fails_its_check_and_its_step_and_the_gate_says_why(tmp_path, dagster, logged, monkeypatch):
    turn = {"request_id": "t0", "input": "Mail zelda@corp.io", "output": "yes"}
    write_lines(tmp_path / "monday.log.jsonl", [turn])
    monkeypatch.setattr(Scrubber, "scrub", lambda _, turns, *more: [Scrubbed(t, Counter()) for t in turns])

    result = dagster.run()

    [check], [failure] = result.get_asset_check_evaluations(), result.get_step_failure_events()
    assert (check.check_name, check.passed, failure.step_key) == ("no_pii", False, "scrubbed_logs")
    assert "email in the input of t0" in dagster.gate.description
    assert "Materialize all" in dagster.gate.metadata["next"].value and "zelda" not in said(dagster, result)


def test_a_log_file_with_no_usable_line_is_a_warning(tmp_path, dagster, logged):
    dagster.run()
    write_lines(tmp_path / "broken.log.jsonl", ["not JSON"] * 7)

    [check] = dagster.launch("check_traffic").get_asset_check_evaluations()

    assert not check.passed and "broken.log.jsonl" in check.description


def test_data_versions_change_just_when_a_stage_is_made_from_something_else(
    tmp_path, server, dagster, logged
):
    def versions():
        made = [event.materialization for event in dagster.run().get_asset_materialization_events()]
        assert all(each.tags["dagster/data_version_is_user_provided"] for each in made)
        return {each.asset_key.path[0]: each.tags["dagster/data_version"] for each in made}

    first, again = versions(), versions()
    config = tmp_path / "regress.yaml"
    config.write_text(config.read_text().replace('"model": "new"', '"model": "other"'))
    changed = {name for name, version in versions().items() if version != again[name]}

    assert [again[name] for name in list(first)[:5]] == list(first.values())[:5]
    assert changed >= {"candidate_outputs", "check_results", "diff"}
    assert changed.isdisjoint({"production_logs", "scrubbed_logs", "golden_set", "baseline_outputs"})
