"""Our components in a team's own code location, as the manual shows it."""

import importlib
import re

import dagster as dg
import pytest

from regress_pipeline import RegressComponent
from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline_tests.orchestration.serving import graphql, serving
from regress_pipeline_tests.projects import REPOSITORY, recorded_project, run, write_config
from regress_pipeline_tests.servers import wait_until

MANUAL = (REPOSITORY / "docs/dagster.md").read_text()
TEAM, DEFS_YAML = (
    re.search(rf"```\w+\n(# {name}\n.*?)```", MANUAL, re.DOTALL)[1] for name in ("team.py", r"defs/\S+")
)


@pytest.fixture
def projects(tmp_path, server):
    """`support` draws from the team's table, and its candidate is wrong. `search` has passed."""
    for name in ("support", "search"):
        (tmp_path / name).mkdir()
    logs = {"database": "../warehouse.duckdb", "query": "select * from llm_calls"}
    models = {name: server.entry("chat", name) for name in ("old", "new", "other")}
    write_config(
        tmp_path / "support",
        logs=logs,
        pii={"names": False},
        datasets={"v1": {"per_route": 20}},
        models=models,
    )
    server.answer = lambda call: "no" if call.model == "new" else "yes"
    recorded_project(tmp_path / "search", ["yes"], ["yes"])
    (tmp_path / "team.py").write_text(TEAM)
    return tmp_path


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_the_teams_asset_leads_to_a_red_gate_in_one_project_and_leaves_the_other_alone(projects, server):
    assert run(projects / "search", "regress", "compare").code == 0
    before = files_of(projects / "search")
    checks = 'assetCheckExecutions(assetKey: {path: ["%s", "diff"]}, checkName: "gate", limit: 9)'
    ticks = """{sensorOrError(sensorSelector: {repositoryLocationName: "regress",
        sensorName: "support_automation", repositoryName: "__repository__"})
        {... on Sensor {sensorState {ticks {status}}}}}"""

    with serving(projects, module="team") as ui:

        def gates(prefix):
            return [each["status"] for each in graphql(ui, f"{{{checks % prefix} {{status}}}}")]

        wait_until(lambda: "SKIPPED" in str(graphql(ui, ticks)), "the automation's first look")
        materialize = ["asset", "materialize", "-m", "team", "--select", "llm_calls"]
        assert run(projects, "dagster", *materialize, DAGSTER_HOME=str(projects)).code == 0
        wait_until(lambda: gates("support") not in ([], ["IN_PROGRESS"]), "a verdict", every=3)

        assert (gates("support"), gates("search")) == (["FAILED"], [])
    assert len((projects / "support/data/datasets/golden-v1.jsonl").read_text().splitlines()) == 20
    assert {call.model for call in server.calls} == {"old", "new"}
    assert '"verdict": "fail"' in (projects / "support/data/reports/v1/new/diff.json").read_text()
    assert files_of(projects / "search") == before


class Untouchable(dg.IOManager):
    def handle_output(self, context, obj):
        raise AssertionError("The team's IO manager was given our output.")

    load_input = None


def host(*ours):
    @dg.asset(partitions_def=dg.DailyPartitionsDefinition("2026-01-01"))
    def calls() -> None: ...

    resources = {"engine": 1, "run": 2, "io_manager": Untouchable()}
    team = dg.Definitions([calls], jobs=[dg.define_asset_job("nightly", [calls])], resources=resources)
    return dg.Definitions.merge(team, *ours)


def test_the_host_keeps_its_executor_and_its_resources(projects):
    executor = dg.multiprocess_executor.configured({"max_concurrent": 3}, name="theirs")
    search = RegressComponent(project=projects / "search", key_prefix="llm/re-rank").build_defs()
    ours = [build_definitions(projects / "support"), search]

    assert host(*ours).resolve_job_def("nightly").executor_def.name == "multi_or_in_process_executor"
    merged = host(*ours, dg.Definitions(executor=executor))
    dg.Definitions.validate_loadable(merged)
    assert {merged.resolve_job_def(job.name).executor_def.name for job in merged.jobs} == {"theirs"}
    assert ours[0].resolve_implicit_global_asset_job_def().executor_def.name == "in_process"
    assert merged.resolve_job_def("llm_re_rank_compare").execute_in_process(partition_key="v1|new").success


def test_building_the_set_after_the_hosts_asset_keeps_the_verdict(projects):
    ours = RegressComponent(
        project=projects / "search", key_prefix="search", deps=["calls"], data_dir=projects / "stored"
    )
    merged = host(ours.build_defs())
    compare, everything = (
        merged.resolve_job_def("search_compare"),
        merged.resolve_implicit_global_asset_job_def(),
    )
    logs = [dg.AssetKey("calls"), dg.AssetKey(["search", "production_logs"])]
    assert logs[0] not in compare.asset_layer.executable_asset_keys
    assert compare.execute_in_process(partition_key="v1|new").success

    assert everything.execute_in_process(asset_selection=logs, partition_key="2026-01-02").success
    assert (
        merged.resolve_job_def("search_build_golden_set").execute_in_process(partition_key="v1|new").success
    )
    assert (projects / "stored/reports/v1/new/diff.json").exists()
    assert merged.resolve_job_def("search_promote").execute_in_process().success

    assert (projects / "stored/baselines/v1.jsonl").exists() and not (projects / "search/data").exists()


def test_it_loads_from_defs_yaml(projects, monkeypatch):
    folder = projects / "their_package/defs/support"
    folder.mkdir(parents=True)
    (folder / "defs.yaml").write_text(DEFS_YAML)
    monkeypatch.syspath_prepend(projects)

    loaded = dg.ComponentTree.from_module(
        importlib.import_module("their_package.defs"), projects
    ).build_defs()

    graph = loaded.resolve_asset_graph()
    assert graph.get(dg.AssetKey(["support", "production_logs"])).parent_keys == {dg.AssetKey("llm_calls")}
    assert graph.get(dg.AssetKey(["support", "diff"])).automation_condition
    assert not graph.get(dg.AssetKey(["support", "prompt_repair"])).automation_condition
    assert loaded.resources["support_project"].root == str(projects / "support")
