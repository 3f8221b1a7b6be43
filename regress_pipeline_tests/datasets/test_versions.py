import json
import shutil
import subprocess
import sys

import pytest

from regress_pipeline.datasets.sampling.drawing import index_logs, scrub_logs, versions_to_draw
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.datasets.versions.golden_set import load_golden
from regress_pipeline.errors import RegressError
from regress_pipeline.storage.tables import StaleError
from regress_pipeline_tests.logs.projects import lines, project_with, turn


@pytest.fixture
def draft(tmp_path):
    """A project whose v1 was drawn from logs and then edited."""
    project = project_with(tmp_path, [turn(0), turn(1)])
    index_logs(project)
    scrub_logs(project, "v1")
    path = build_golden(project, "v1").path
    path.write_text(path.read_text().replace("Q0", "Edited"))
    return project


def from_file(root, *texts):
    (root / "cases.jsonl").write_bytes(lines([{"input": text} for text in texts]))
    return project_with(root, datasets={"v1": {"file": "cases.jsonl"}})


def inputs(golden):
    return [case.input for case in golden.cases]


def test_only_unbuilt_versions_from_logs_are_drawn(draft):
    datasets = {"v1": {"per_route": 1}, "v2": {"per_route": 1}, "v3": {"file": "cases.jsonl"}}
    project = project_with(draft.root, datasets=datasets)
    assert [versions_to_draw(project, v) for v in (None, "v1", "v2", "v3")] == [["v2"], [], ["v2"], []]
    with pytest.raises(StaleError, match="golden_set has not been made yet"):
        load_golden(project, "v2")


def test_a_draft_keeps_its_edits_and_needs_no_logs_key_or_manifest(draft):
    (draft.root / "log.jsonl").unlink()
    shutil.rmtree(draft.work_folder())
    draft.key_file().unlink()
    golden = build_golden(draft, "v1")
    assert inputs(golden) == ["Edited", "Q1"]
    assert golden.notes[0].startswith("Names were not scrubbed")
    assert not draft.key_file().exists()
    draft.manifest_file("v1").unlink()
    assert build_golden(draft, "v1").content_hash == golden.content_hash


def test_changed_settings_are_noted_and_draw_nothing(draft):
    golden = build_golden(project_with(draft.root, datasets={"v1": {"per_route": 1}}), "v1")
    assert len(golden.cases) == 2
    assert "from (per_route: 100, seed: 0) to (per_route: 1, seed: 0)" in golden.notes[-1]


def test_a_draft_is_not_replaced_by_a_file(draft):
    before = draft.golden_file("v1").read_bytes()
    with pytest.raises(RegressError, match="drawn from logs or edited"):
        build_golden(from_file(draft.root, "Mine"), "v1")
    assert draft.golden_file("v1").read_bytes() == before


def test_a_file_is_followed_and_not_scrubbed(tmp_path):
    project = from_file(tmp_path, "Mail zelda@fastmail.com")
    first = build_golden(project, "v1")
    assert (inputs(first), first.notes) == (["Mail zelda@fastmail.com"], [])
    from_file(tmp_path, "New")
    with pytest.raises(StaleError, match="golden_set is stale"):
        load_golden(project, "v1")
    second = build_golden(project, "v1")
    assert inputs(second) == ["New"]
    assert json.loads(project.manifest_file("v1").read_text())["content_hash"] == second.content_hash


def test_edits_to_the_copy_of_a_file_are_not_lost(tmp_path):
    project = from_file(tmp_path, "Mine")
    path = build_golden(project, "v1").path
    path.write_text(path.read_text().replace("Mine", "Edited"))
    with pytest.raises(RegressError, match="Move what you want to keep into cases"):
        build_golden(project, "v1")
    assert "Edited" in path.read_text()


def test_line_ends_do_not_change_the_hash(draft):
    golden = load_golden(draft, "v1")
    golden.path.write_bytes(golden.path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_golden(draft, "v1").content_hash == golden.content_hash


@pytest.mark.parametrize(("texts", "message"), [((), "is empty"), (("a", "a"), ":2: duplicate case id")])
def test_a_file_with_no_cases_or_a_repeated_id_is_an_error(tmp_path, texts, message):
    with pytest.raises(RegressError, match=message):
        build_golden(from_file(tmp_path, *texts), "v1")


@pytest.mark.parametrize(("text", "message"), [("<<<<<<<", "is not JSON"), ('{"format": 2}', "Upgrade")])
def test_an_unreadable_manifest_is_an_error(draft, text, message):
    draft.manifest_file("v1").write_text(text)
    with pytest.raises(RegressError, match=message):
        load_golden(draft, "v1")


def test_importing_the_stages_loads_no_heavy_library():
    code = "import sys, regress_pipeline.datasets.versions.building; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"duckdb", "pyarrow", "pandas", "presidio_analyzer"}
