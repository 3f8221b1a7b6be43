import dagster as dg
import pytest

from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline_tests.projects import (
    numbered_cases,
    recorded_project,
    stored_diff,
    write_config,
    write_lines,
)


def launch(root, only=None):
    job = build_definitions(root).resolve_job_def("compare")
    return job.execute_in_process(
        partition_key=dg.MultiPartitionKey({"dataset": "v1", "model": "new"}),
        asset_selection=[dg.AssetKey(only)] if only else None,
        raise_on_error=False,
    )


def gate_of(result):
    return next(check for check in result.get_asset_check_evaluations() if check.check_name == "gate")


def test_every_asset_states_its_grain_and_shows_its_rows(tmp_path):
    recorded_project(tmp_path, ["yes", "yes"], ["yes", "no"])

    result = launch(tmp_path)

    shown = {
        event.asset_key.to_user_string(): event.materialization.metadata
        for event in result.get_asset_materialization_events()
    }
    rows = {name: found["dagster/row_count"].value for name, found in shown.items() if "logs" not in name}
    assert rows == {
        "golden_set": 2,
        "baseline_outputs": 2,
        "candidate_outputs": 2,
        "check_results": 4,
        "confirmations": 0,
        "diff": 1,
    }
    specs = build_definitions(tmp_path).resolve_all_asset_specs()
    assert [spec.description.startswith("One row per") for spec in specs] == [True] * 12
    assert (result.success, gate_of(result).passed) == (False, False)
    assert "50.0%" in gate_of(result).metadata["table"].value


def test_report_only_turns_the_check_into_a_warning(tmp_path):
    recorded_project(tmp_path, ["yes"], ["no"], gate={"report_only": True})

    result = launch(tmp_path)

    assert result.success
    assert (gate_of(result).passed, gate_of(result).severity) == (False, dg.AssetCheckSeverity.WARN)


@pytest.mark.parametrize(
    "change",
    [
        lambda root: write_lines(root / "new.jsonl", [{"id": "c0", "output": "no"}]),
        lambda root: write_lines(root / "cases.jsonl", numbered_cases(2)),
        lambda root: write_config(root, routes={"default": {"checks": [{"type": "is-json"}]}}),
        lambda root: (root / "data/work/runs/v1/new/check_results.parquet").write_bytes(b"PAR1"),
    ],
    ids=["replies", "cases", "checks", "truncated"],
)
def test_diff_alone_works_on_current_inputs_and_refuses_stale_ones(tmp_path, change):
    recorded_project(tmp_path, ["yes"], ["yes"])
    launch(tmp_path)
    assert launch(tmp_path, only="diff").success

    change(tmp_path)

    assert not launch(tmp_path, only="diff").success
    assert stored_diff(tmp_path)["verdict"] == "error"
    assert "'*diff'" in stored_diff(tmp_path)["reasons"][0]
