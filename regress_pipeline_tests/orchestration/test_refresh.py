import json

import dagster as dg
import pytest

from regress_pipeline.comparison.project import load_project
from regress_pipeline.errors import RegressError
from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline_tests.projects import live_project, write_config


def refresh_schedule(root):
    return build_definitions(root).resolve_schedule_def("baseline_refresh")


def refresh(root):
    """The run, its check, and the verdict on disk."""
    result = (
        build_definitions(root).resolve_job_def("refresh_baseline").execute_in_process(raise_on_error=False)
    )
    [check] = result.get_asset_check_evaluations()
    return result, check, json.loads((root / "data/drift/v1/diff.json").read_text())["verdict"]


def test_drift_is_red_until_adopted_and_a_broken_refresh_leaves_no_older_verdict(tmp_path, server, regress):
    live_project(tmp_path, server, cases=10)
    result, check, verdict = refresh(tmp_path)
    assert (result.success, check.passed, verdict, server.calls) == (False, False, "error", [])
    assert "regress promote" in check.description

    assert regress("promote", "old").code == 0
    record = (tmp_path / "data/baselines/v1.jsonl").read_bytes()
    server.answer = lambda call: "no" if call.message in ("q1", "q2", "q3") else "yes"
    result, check, verdict = refresh(tmp_path)
    shown = result.asset_materializations_for_node("baseline_drift")[0].metadata
    assert (result.success, check.passed, verdict) == (False, False, "fail")
    assert (shown["all_checks_pass_percent"].value, shown["regressed_cases"].value) == (70.0, 3)
    assert shown["report_html"].value == str(tmp_path / "data/drift/v1/report.html")
    assert (tmp_path / "data/baselines/v1.jsonl").read_bytes() == record
    assert not (tmp_path / "data/reports").exists()

    assert regress("promote", "--refreshed").code == 0
    result, check, verdict = refresh(tmp_path)
    assert (result.success, check.passed, verdict) == (True, True, "pass")

    live_project(tmp_path, server, cases=10, schedule={"cron": "often"})
    result, check, verdict = refresh(tmp_path)
    assert (result.success, check.passed, verdict) == (False, False, "error")
    assert "schedule.cron" in check.description
    assert "PASS" not in (tmp_path / "data/drift/v1/report.md").read_text()


def test_what_spends_money_is_off_until_turned_on(tmp_path):
    write_config(tmp_path)
    built = build_definitions(tmp_path)

    assert {schedule.default_status for schedule in built.schedules} == {dg.DefaultScheduleStatus.STOPPED}
    assert [sensor.name for sensor in built.sensors if sensor.default_status.name == "RUNNING"] == [
        "watch_verdicts"
    ]
    assert not [spec for spec in built.resolve_all_asset_specs() if spec.automation_condition]


def test_a_slip_elsewhere_keeps_the_time_and_is_named(tmp_path):
    write_config(tmp_path, schedule={"cron": "30 2 * * *"})
    refresh_schedule(tmp_path)
    (tmp_path / "regress.yaml").write_text("models: [")

    schedule = refresh_schedule(tmp_path)

    assert schedule.cron_schedule == "30 2 * * *"
    assert "regress.yaml:2" in schedule.description and "`schedule`" not in schedule.description


@pytest.mark.parametrize("cron", ["30 5 * * mon-fri", "@weekly", "0 6 L * *", "0 6 * * 1#2", "0 */6 * * 7"])
def test_regress_yaml_sets_the_time(tmp_path, cron):
    write_config(tmp_path, schedule={"cron": cron, "timezone": "Asia/Tokyo"})

    schedule = refresh_schedule(tmp_path)

    assert (schedule.cron_schedule, schedule.execution_timezone) == (cron, "Asia/Tokyo")


@pytest.mark.parametrize(
    ("schedule", "said"),
    [
        ({"cron": "0 25 * * *"}, "schedule.cron: has a bad hour"),
        ({"cron": "0 6 30 2 *"}, "schedule.cron: has a bad day-of-month"),
        ({"cron": "0 0 6 * * *"}, "Write five fields"),
        ({"timezone": "Europe/Berlim"}, "Did you mean 'Europe/Berlin'?"),
        ({"timezone": "Tokyo"}, "Did you mean 'Asia/Tokyo'?"),
        ({"time_zone": "UTC"}, "Did you mean 'timezone'?"),
    ],
)
def test_a_wrong_schedule_is_explained(tmp_path, schedule, said):
    write_config(tmp_path, schedule=schedule)

    with pytest.raises(RegressError) as raised:
        load_project(tmp_path)

    assert said in str(raised.value)
    assert "is wrong" in refresh_schedule(tmp_path).description
