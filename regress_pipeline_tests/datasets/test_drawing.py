import json
import random
import subprocess
import sys

import pytest

from regress_pipeline.datasets.sampling.coverage import mix_of, thin_spots
from regress_pipeline.datasets.sampling.drawing import index_logs, scrub_logs
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.datasets.versions.golden_set import load_golden
from regress_pipeline.storage.tables import StaleError, read_table
from regress_pipeline_tests.logs.projects import lines, project_with, turn


def drawn(root, log, **settings):
    project = project_with(root, log, datasets={"v1": {"per_route": 100} | settings})
    index_logs(project)
    scrub_logs(project, "v1")
    return build_golden(project, "v1")


def ids(golden):
    return [case.id for case in golden.cases]


def test_a_case_expects_what_production_did(tmp_path):
    call = {"name": "find", "args": {"n": 10**30}, "result": None, "round": 1}
    history = [{"role": "user", "content": "Hello"}]
    fenced = '```json\n{"a": null}\n```'
    log = [
        turn(0, tool_calls=[call], history=history, tags=["vip"]),
        turn(1, output=fenced),
        turn(2, output="7"),
    ]
    first, second, third = map(json.loads, drawn(tmp_path, log).path.read_text().splitlines())
    assert first == {
        "id": "t0",
        "route": "chat",
        "input": "Q0",
        "history": history,
        "tags": ["vip"],
        "expect": {"tools": [call], "output": "A"},
    }
    assert second["expect"] == {"tools": [], "json": {"a": None}, "output": fenced}
    assert third["expect"] == {"tools": [], "output": "7"}


def test_repeats_are_dropped_within_a_route_and_history_and_an_edge_wins(tmp_path):
    log = [
        *(turn(n, input="Été") for n in range(10, 20)),
        turn(1, input=" ÉTÉ\n", tags=["edge"]),
        turn(2, input="Été", route="other"),
        turn(3, input="Été", history=[{"role": "user", "content": "a"}], tags=["edge"]),
        turn(4, input="été", history=[{"content": "a", "role": "user"}], latency_ms="3"),
        turn(5, input="Été", history=[{"role": "user", "content": "b"}]),
    ]
    assert ids(drawn(tmp_path, log)) == ["t1", "t3", "t5", "t2"]
    assert scrub_logs(project_with(tmp_path), "v1").draw.repeats == 11


def test_each_route_gets_its_share_and_every_edge_case(tmp_path):
    log = [turn(n, tags=["edge"] * (n < 1)) for n in range(30)]
    log += [turn(n, route="odd", tags=["edge"] * (n < 35)) for n in range(30, 60)]
    found = ids(drawn(tmp_path, log, per_route=3))
    assert (found[0], found[3:]) == ("t0", ["t30", "t31", "t32", "t33", "t34"])


@pytest.mark.parametrize("distinct_ids", [200, 3])
def test_only_the_seed_decides_the_sample(tmp_path, distinct_ids):
    log = [turn(n % distinct_ids, input=f"Q{n % 150}", ts=n) for n in range(200)]
    first = drawn(tmp_path / "a", log, per_route=10)
    other = [record | {"ts": 999 - record["ts"]} for record in random.Random(1).sample(log, len(log))]
    (tmp_path / "b").mkdir()
    (tmp_path / "b/log2.jsonl").write_bytes(lines(other[100:]))
    assert len(first.cases) == 10
    assert drawn(tmp_path / "b", other[:100], per_route=10).cases == first.cases
    assert drawn(tmp_path / "c", log, per_route=10, seed=5).cases != first.cases


def test_turns_that_share_an_id_are_all_kept_and_noted(tmp_path):
    golden = drawn(tmp_path, [turn(0), turn(0, input="Other"), turn(1, request_id="t0~2")])
    assert sorted(ids(golden)) == ["t0", "t0~2", "t0~3"]
    assert next(case.input for case in golden.cases if case.id == "t0~2") == "Q1"
    assert "2 logged turns share their `request_id` with another." in golden.notes


def test_a_turn_too_deep_for_a_case_is_left_out_and_noted(tmp_path):
    golden = drawn(tmp_path, [turn(0), turn(1, output="[" * 100 + "]" * 100)])
    assert ids(golden) == ["t0"]
    assert golden.notes[-1].endswith("too deeply nested for a case: t1.")


def test_personal_data_reaches_no_file(tmp_path):
    address = "zelda.quist@fastmail.com"
    private = turn(
        99,
        ts=address,
        model=address,
        input=f"Write to {address}",
        output=json.dumps({"to": address}),
        history=[{"role": "user", "content": address}],
        tool_calls=[{"name": "send", "args": {"to": address}, "result": [address]}],
        tags=[address],
    )
    golden = drawn(tmp_path, [*map(turn, range(9)), private, address.encode()])
    for path in (tmp_path / "data").rglob("*.*"):
        content = read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_text()
        assert "zelda" not in str(content), path
    case = golden.cases[-1]
    stand_in = case.input.removeprefix("Write to ")
    assert case.expect.tools[0].args == case.expect.json_value == {"to": stand_in}
    draw = json.loads(golden.path.with_suffix(".manifest.json").read_text())["draw"]
    assert (sum(draw["replaced"].values()), draw["names_scrubbed"]) == (1, False)
    assert draw["logs"]["rejects"] == [{"cause": "not JSON", "count": 1, "places": ["log.jsonl:11"]}]


def test_a_draw_made_with_other_settings_is_refused(tmp_path):
    project = project_with(tmp_path, [turn(0)])
    index_logs(project)
    scrub_logs(project, "v1")
    with pytest.raises(StaleError, match="scrubbed_logs is stale"):
        build_golden(project_with(tmp_path, datasets={"v1": {"per_route": 1}}), "v1")


def test_thin_coverage_names_small_routes_and_lone_behaviours(tmp_path):
    log = [turn(n, history=[{"role": "user", "content": "Hello"}] * (n == 0)) for n in range(20)]
    drawn(tmp_path, log + [turn(n, route="small") for n in range(20, 39)])
    project = project_with(tmp_path)
    assert thin_spots(load_golden(project, "v1"), mix_of(project, "v1")) == [
        "Route small has 19 cases, under 20.",
        "Route chat has 1 case of: multi-turn.",
    ]


def test_personal_data_in_names_is_replaced_once_and_ids_stay_unique(tmp_path, monkeypatch):
    monkeypatch.setenv("REGRESS_HASH_KEY", "key")
    names = {"route": "for zelda@fastmail.com", "tool_calls": [{"name": "mail zelda@fastmail.com"}]}
    # The two spellings have one stand-in.
    log = [turn(n, request_id=f"{name}@fastmail.com", **names) for n, name in enumerate(["zelda", "zeldA"])]
    (tmp_path / "log zelda@fastmail.com.jsonl").write_bytes(lines([*log, b"cut"]))
    project = project_with(tmp_path, logs={"paths": ["log*"], "max_rejected": 0.5})
    index = index_logs(project)
    scrub_logs(project, "v1")
    golden = build_golden(project, "v1")
    manifest = project.manifest_file("v1").read_text()
    assert "fastmail" not in f"{read_table(index.path).to_pylist()}{manifest}{golden.cases}"
    assert ids(golden)[1] == f"{ids(golden)[0]}~2"
    routes = {case.route for case in golden.cases}
    assert routes == set(index.totals.routes) == {stratum.route for stratum in mix_of(project, "v1")}


def test_indexing_plain_names_loads_no_detector(tmp_path):
    project_with(tmp_path, [turn(0, input="zelda@fastmail.com")], pii={"model": "no/such-model"})
    code = """import sys, pathlib
from regress_pipeline.comparison.project import load_project
from regress_pipeline.datasets.sampling.drawing import index_logs
index_logs(load_project(pathlib.Path.cwd()))
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path).split()
    assert "regress_pipeline.logs.index" in loaded
    assert "presidio_analyzer" not in loaded


def test_a_made_up_id_depends_on_the_key_and_the_draw_does_not(tmp_path, monkeypatch):
    log = [turn(n, request_id=None if n % 4 else f"u{n}@fastmail.com") for n in range(40)]
    settings = {
        "logs": {"paths": ["log.jsonl"], "format": "table"},
        "datasets": {"v1": {"per_route": 10}, "v2": {"extends": "v1", "per_route": 10}},
    }
    sets = []
    for key in ("one", "two"):
        monkeypatch.setenv("REGRESS_HASH_KEY", key)
        project = project_with(tmp_path / key, log, **settings)
        assert "unkeyed" not in str(read_table(index_logs(project).path).to_pylist())
        for version in ("v1", "v2"):
            scrub_logs(project, version)
        sets.append({case.input: case.id for case in build_golden(project, "v2").cases})
    assert len(sets[0]) == 20
    assert sets[0].keys() == sets[1].keys()
    assert set(sets[0].values()).isdisjoint(sets[1].values())


@pytest.mark.parametrize(("per_route", "expected"), [(20, 5), (100, 25), (400, 60)])
def test_thumbs_down_turns_take_at_most_a_quarter_of_a_route(tmp_path, per_route, expected):
    log = [turn(n, feedback="down" if n % 10 == 0 else None) for n in range(600)]
    cases = [case.as_json() for case in drawn(tmp_path, log, per_route=per_route).cases]
    assert (len(cases), sum("feedback" in case for case in cases)) == (per_route, expected)


def test_one_thumbs_down_on_each_common_question_leaves_most_with_an_answer(tmp_path):
    log = [turn(n, input=f"Q{n % 12}", feedback="down" if n < 12 else None) for n in range(120)]
    cases = [case.as_json() for case in drawn(tmp_path, log).cases]
    assert (len(cases), sum("feedback" in case for case in cases)) == (12, 3)
