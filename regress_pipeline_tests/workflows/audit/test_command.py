import dagster as dg
import pytest

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.errors import RegressError
from regress_pipeline.example import write_example
from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline.workflows.audit.run import run_audit
from regress_pipeline_tests.checks.desk import Desk
from regress_pipeline_tests.checks.judges.hearing import RUBRIC, likes_yes
from regress_pipeline_tests.projects import live_project, numbered_cases, recorded_project, stored_diff
from regress_pipeline_tests.workflows.audit.auditing import INERT, audit, entries, figures, tool_expectations


@pytest.mark.slow
def test_the_example_is_audited_from_nothing(tmp_path, regress):
    write_example(tmp_path)

    outcome = regress("audit", "--json")

    found = outcome.diff
    assert (outcome.code, found["format"], found["replies"]) == (0, 1, {"recorded": 90})
    for key in ("caught", "total"):
        assert found[key] == sum(e[key] for e in found["entries"]) == sum(r[key] for r in found["routes"])
    assert [bool(e["missed"]) for e in found["entries"]] == [
        e["caught"] < e["total"] for e in found["entries"]
    ]
    assert 0 < found["caught"] < found["total"]


@pytest.mark.slow
def test_replies_come_from_production_then_the_store_then_the_record(tmp_path, regress, server):
    live_project(tmp_path, server, numbered_cases(2, expect={"output": "yes"}))

    assert "2 from production" in regress("audit").out
    assert server.calls == []
    for command, source in ((["compare"], "store"), (["promote", "old"], "record")):
        assert regress(*command).code == 0
        bought = len(server.calls)
        assert regress("audit", "--json").diff["replies"] == {source: 2}
        assert len(server.calls) == bought


def test_a_live_route_needs_no_key_nor_tools_and_is_damaged_as_a_replay_would_see_it(tmp_path, server):
    cases = [{"id": f"c{n}", "input": "q", "expect": e} for n, e in enumerate(tool_expectations())]
    checks = [{"type": "word-count", "value": {"min": 1}}, {"type": "tool-forbidden", "value": ["erase"]}]
    live_project(
        tmp_path, server, cases, old={"api_key_env": "UNSET"}, routes={"default": {"checks": checks}}
    )

    found = audit(tmp_path)

    assert (found.replies, server.calls) == ({"production": 6}, [])
    assert "does not offer" in found.notes[0]
    assert entries(found)["truncated"].caught_by["completed"] == 6
    assert figures(found)["tool-for-answer"] == (1, 1)  # The loop stops there, so there is no text to pass.


def judged_project(root, server, *checks):
    server.answer = likes_yes
    judges = {"default": server.entry("chat", "gpt-4o", concurrency=1)}
    recorded_project(root, ["yes"], ["yes"], judges=judges, routes={"default": {"checks": [*checks, RUBRIC]}})


@pytest.mark.slow
def test_judges_are_left_out_unless_asked_for_and_then_hear_only_the_misses(tmp_path, regress, server):
    judged_project(tmp_path, server, {"type": "not-contains", "value": "```"})

    plain = regress("audit")
    assert "Judges were left out: default/llm-rubric" in plain.out
    assert "caught 1 of 5" in plain.out
    assert server.calls == []

    asked = regress("audit", "--judges", "--json").diff
    assert (asked["judges"], asked["caught"], asked["cannot_fail"]) == ("asked", 4, [])
    assert not any("```" in call.message for call in server.calls)


def test_the_cost_cap_stops_the_judges_and_gives_no_figure(tmp_path, server):
    judged_project(tmp_path, server, INERT)
    run = Run(Inputs(tmp_path))
    run.inputs.build_golden()
    run.clients.budget.cap = 1e-9
    with pytest.raises(RegressError, match="max_cost_usd"):
        run_audit(run, judges=True)
    assert len(server.calls) == 1


@pytest.mark.slow
def test_the_asset_shows_the_result_and_leaves_the_verdict_alone(tmp_path, regress):
    recorded_project(tmp_path, ["yes"], ["no"])
    regress("compare")
    definitions = build_definitions(tmp_path)
    key = dg.MultiPartitionKey({"dataset": "v1", "model": "new"})
    job = definitions.resolve_job_def("audit")

    [event] = job.execute_in_process(partition_key=key).asset_materializations_for_node("suite_audit")
    (tmp_path / "old.jsonl").write_text("not JSON")
    broken = job.execute_in_process(partition_key=key, raise_on_error=False)

    assert (event.metadata["caught"].value, event.metadata["total"].value) == (5, 5)
    assert "truncated" in event.metadata["table"].value
    assert (broken.success, stored_diff(tmp_path)["verdict"]) == (False, "fail")
    compared = definitions.resolve_job_def("compare").asset_layer.selected_asset_keys
    assert dg.AssetKey("suite_audit") not in compared


@pytest.mark.slow
def test_the_command_shows_in_the_instance_at_dagster_home(tmp_path, regress, monkeypatch):
    recorded_project(tmp_path, ["yes"], ["no"])
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))

    assert regress("audit").code == 0

    with dg.DagsterInstance.get() as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey("suite_audit")).asset_materialization
    assert (event.partition, event.metadata["total"].value) == ("v1|new", 5)


def test_the_referee_reads_the_misses_and_a_changed_look_up_is_no_damage(
    tmp_path, regress, server, monkeypatch
):
    Desk(tmp_path, server, monkeypatch, 3)
    regress("init", "log.jsonl", "--no-names")

    def found(*flags):
        return {entry["kind"]: entry for entry in regress("audit", "--json", *flags).diff["entries"]}

    plain = found()
    assert (plain["tool-dropped"]["caught"], plain["tool-dropped"]["total"]) == (3, 3)
    assert (plain["off-subject"]["caught"], server.calls) == (0, [])
    assert found("--judges")["off-subject"]["caught_by"] == {"referee": 3}
