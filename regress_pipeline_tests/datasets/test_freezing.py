"""Versions through the commands: freezing, extending, listing."""

import json
import subprocess

import pytest

from regress_pipeline_tests.logs.projects import lines, project_with, turn
from regress_pipeline_tests.projects import BIN, live_project, numbered_cases, recorded_project, write_lines


def golden_lines(root, version="v1"):
    return [
        json.loads(line) for line in (root / f"data/datasets/golden-{version}.jsonl").read_text().splitlines()
    ]


def test_editing_a_frozen_version_is_an_error_that_names_the_cases(tmp_path, regress):
    project = project_with(tmp_path, [turn(n, model="m-2026-01-01") for n in range(3)])
    assert regress("golden", "--freeze", "--note", "First set").code == 0
    manifest = json.loads(project.manifest_file("v1").read_text())
    assert (manifest["note"], manifest["model"]) == ("First set", "m-2026-01-01")
    first, second, third = golden_lines(tmp_path)

    write_lines(project.golden_file("v1"), [third, dict(reversed(second.items())), first])
    assert "v1 (frozen)" in regress("golden").out

    write_lines(project.golden_file("v1"), [first | {"input": "Edited"}, second, third | {"id": "mine"}])
    outcome = regress("compare", "old", "--report-only")
    assert outcome.code == 2
    assert "added: mine; removed: t2; changed: t0" in outcome.err
    assert regress("golden", "--freeze").code == regress("golden", "--redraw").code == 2

    project.golden_file("v1").unlink()
    assert "is missing, and v1 is frozen" in regress("golden").err


def test_a_frozen_version_refuses_a_file_that_differs(tmp_path, regress):
    recorded_project(tmp_path, ["yes"], ["yes"])
    assert regress("compare", "--json").diff["draft"] is True
    regress("golden", "--freeze")
    assert regress("compare", "--json").diff["draft"] is False

    write_lines(tmp_path / "cases.jsonl", numbered_cases(1, tags=["new"]))

    assert "v1 is frozen, but its cases differ (changed: c0)" in regress("compare").err
    assert "tags" not in golden_lines(tmp_path)[0]


def test_extending_with_a_file_buys_only_the_new_cases(tmp_path, server, regress, monkeypatch):
    live_project(
        tmp_path,
        server,
        2,
        datasets={"v1": {"file": "cases.jsonl"}, "v2": {"extends": "v1", "file": "more.jsonl"}},
    )
    write_lines(tmp_path / "more.jsonl", numbered_cases(3, tags=["vip"])[1:])
    monkeypatch.setenv("REGRESS_DATASET", "v1")
    assert regress("compare", "--json").diff["dataset"] == "v1"
    server.calls.clear()

    assert regress("compare", "--dataset", "v2", "--json").rate("equals")["n"] == 3
    assert [call.message for call in server.calls] == ["q2", "q2"]
    assert json.loads(regress("datasets", "v1", "v2", "--json").out) == {
        "format": 1,
        "added": ["c2"],
        "removed": [],
        "changed": {"c1": ['tags: absent -> ["vip"]']},
        "unchanged": 1,
    }
    assert "Froze v1, v2" in regress("golden", "v2", "--freeze").out


def test_extending_from_logs_adds_only_fresh_cases(tmp_path, regress):
    datasets = {"v1": {"per_route": 3}, "v2": {"extends": "v1", "per_route": 2}}
    project_with(tmp_path, [turn(n) for n in range(9)], datasets=datasets)
    listed = json.loads(regress("datasets", "--json").out)
    assert [(v["format"], v["state"]) for v in listed] == [(1, "not built")] * 2

    regress("golden")

    old, new = golden_lines(tmp_path, "v1"), golden_lines(tmp_path, "v2")
    assert (new[:3], len({case["id"] for case in new})) == (old, 5)
    assert "v2 (current)" in regress("datasets").out

    again = [turn(100, input=old[0]["input"].lower()), turn(101)]
    project_with(tmp_path, again, datasets=datasets | {"v3": {"extends": "v2", "per_route": 5}})
    regress("golden")
    assert [case["id"] for case in golden_lines(tmp_path, "v3")[5:]] == ["t101"]


def test_a_bare_extension_is_a_copy_to_edit(tmp_path, regress):
    project = project_with(tmp_path, [turn(0)], datasets={"v1": {"per_route": 1}, "v2": {"extends": "v1"}})
    regress("golden")
    write_lines(project.golden_file("v2"), [golden_lines(tmp_path)[0] | {"input": "Edited"}])

    assert "input: 'Q0' -> 'Edited'" in regress("datasets", "v1").out
    assert "Names were not scrubbed" in regress("golden").out


@pytest.mark.parametrize(("log", "code", "inputs"), [([turn(1)], 0, ["Q1"]), ([b"{"], 2, ["Q0"])])
def test_a_draft_is_drawn_again_when_asked_and_survives_a_failure(tmp_path, regress, log, code, inputs):
    project_with(tmp_path, [turn(0)])
    regress("golden")
    (tmp_path / "log.jsonl").write_bytes(lines(log))

    assert regress("golden", "--redraw").code == code
    assert [case["input"] for case in golden_lines(tmp_path)] == inputs


def test_two_runs_at_once_build_one_version(tmp_path):
    project_with(tmp_path, [turn(n, input=f"Mail user{n}@corp.io") for n in range(50)])

    runs = [subprocess.Popen([BIN / "regress", "golden"], cwd=tmp_path) for _ in range(2)]

    assert [run.wait() for run in runs] == [0, 0]
    assert len(golden_lines(tmp_path)) == 50
