"""What earlier releases stored is opened. What is cut short, or from a later release, is not trusted."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

import regress_pipeline
from regress_pipeline.comparison.project import load_project
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.errors import RegressError
from regress_pipeline.privacy.key import load_key
from regress_pipeline.storage.files import keep_out_of_git
from regress_pipeline.storage.tables import StaleError, read_table
from regress_pipeline_tests.hardening.shop import BROKEN, verdicts
from regress_pipeline_tests.hardening.stored import KEY_VARIABLE, RELEASES
from regress_pipeline_tests.projects import recorded_project, stored_diff

SHOW = ("show", "t1")
RUNS = "work/runs/v1/new"


@pytest.fixture
def project(request, tmp_path, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    shutil.copytree(RELEASES / getattr(request, "param", "0.1.0"), tmp_path, dirs_exist_ok=True)
    return tmp_path


@pytest.mark.parametrize("project", sorted(path.name for path in RELEASES.glob("*-judged")), indirect=True)
def test_a_releases_grades_and_accepted_version_are_used_with_no_call(project, regress):
    before = stored_diff(project, "v2")
    assert regress("gate").code == 0

    diff = regress("compare", "--json").diff

    assert (diff["verdict"], diff["dataset"], diff["fixed_cases"]) == ("pass", "v2", BROKEN), diff["reasons"]
    assert [rate | then for rate, then in zip(diff["rates"], before["rates"], strict=True)] == diff["rates"]
    assert regress("compare", "--dataset", "v1", "--json").diff["regressed_cases"] == BROKEN


@pytest.mark.parametrize("project", sorted(path.name for path in RELEASES.glob("*[0-9]")), indirect=True)
def test_a_releases_project_is_read_and_compared_with_no_call(project, regress):
    before = stored_diff(project)
    committed = {path: path.read_bytes() for path in project.glob("data/[bd]*/*")}

    shown = regress(*SHOW)
    assert shown.code == 0 and "Has order 1 left" in shown.out
    assert set(regress_pipeline.load_comparison("new").replies["output"]) == {"yes", "no"}

    diff = regress("compare", "--json").diff
    assert (diff["verdict"], diff["regressed_cases"]) == ("fail", BROKEN), diff["reasons"]
    assert (diff["baseline_of_record"], diff["draft"]) == ("v1", False)
    assert [(r["check"], r["baseline"], r["candidate"]) for r in diff["rates"]] == [
        (r["check"], r["baseline"], r["candidate"]) for r in before["rates"]
    ]
    assert committed == {path: path.read_bytes() for path in committed}


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 - 1])


def last_line_lost(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))


def emptied(path):
    path.write_bytes(b"")


def from_the_future(path):
    if path.suffix == ".parquet":
        table = pq.ParquetFile(path).read()
        pq.write_table(table.replace_schema_metadata({"regress": '{"format": 99}'}), path)
    else:
        text = path.read_text()
        first, end = json.JSONDecoder().raw_decode(text)
        assert first["format"] < 99
        path.write_text(json.dumps({"format": 99, "unheard_of": True}) + text[end:])


TABLES = ("baseline_outputs", "candidate_outputs", "check_results", "confirmation_outputs", "confirmations")
READERS = {  # A command that reads each kind of file, and what it says to do about a damaged one.
    "datasets/golden-v1.manifest.json": (("gate",), "Restore"),
    "baselines/v1.jsonl": (("gate",), "Restore"),
    "store/generations/*.json": (("gate",), "Restore"),
    "reports/v1/new/diff.json": (SHOW, "Restore"),
    **{f"{RUNS}/{name}.parquet": (("gate",), "Run `regress compare`") for name in TABLES},
}


def refusal(project, regress, pattern, damage, command):
    path = min(project.glob(f"data/{pattern}"))
    damage(path)
    damaged = path.read_bytes()
    outcome = regress(*command)
    assert outcome.code == 2 and path.read_bytes() == damaged
    assert command == SHOW or verdicts(project)["diff.json"] == "error"
    message = " ".join(outcome.text.split())
    assert path.stem in message
    return message


@pytest.mark.parametrize("damage", [cut_short, emptied])
@pytest.mark.parametrize("pattern", READERS)
def test_a_truncated_file_is_named_with_its_remedy(project, regress, pattern, damage):
    command, remedy = READERS[pattern]
    assert remedy in refusal(project, regress, pattern, damage, command)


@pytest.mark.parametrize("damage", [cut_short, emptied, last_line_lost])
def test_a_truncated_frozen_dataset_is_to_be_restored(project, regress, damage):
    assert "estore" in refusal(project, regress, "datasets/golden-v1.jsonl", damage, ("gate",))


def test_a_record_cut_at_a_line_end_is_refused(project, regress):
    assert "5 lines for its 6 cases" in refusal(project, regress, "baselines/*", last_line_lost, ("gate",))


@pytest.mark.parametrize("pattern", [*READERS, "store/replies/*/*.json", "store/snapshots/*.json"])
def test_a_newer_format_is_refused_and_left_as_it_is(project, regress, pattern):
    command = READERS[pattern][0] if pattern in READERS else ("compare",)
    message = refusal(project, regress, pattern, from_the_future, command)
    assert "has format 99" in message and "Upgrade regress-pipeline" in message


def test_what_can_be_made_again_is_made_again(project, regress):
    for pattern in (f"{RUNS}/*.parquet", "reports/v1/new/*", "store/snapshots/*"):
        for path in project.glob(f"data/{pattern}"):
            cut_short(path)
    assert regress("compare", "--json").diff["regressed_cases"] == BROKEN


def test_a_table_damaged_in_the_middle_is_to_be_made_again(project):
    path = project / f"data/{RUNS}/confirmations.parquet"
    data = path.read_bytes()
    path.write_bytes(data[:4] + bytes(100) + data[104:])
    with pytest.raises(StaleError, match="confirmations is damaged"):
        read_table(path)


def test_a_truncated_hashing_key_is_not_taken_for_another_key(tmp_path):
    load_key(path := tmp_path / "private/hash.key")
    cut_short(path)
    with pytest.raises(RegressError, match="cut short"):
        load_key(path)


def test_an_emptied_gitignore_is_written_again(tmp_path):
    emptied(tmp_path / ".gitignore")
    keep_out_of_git(tmp_path)
    assert (tmp_path / ".gitignore").read_text() == "*\n"


def test_a_truncated_copy_of_a_file_dataset_is_to_be_deleted(tmp_path):
    recorded_project(tmp_path, ["yes"] * 3, ["yes"] * 3)
    cut_short(path := build_golden(load_project(tmp_path), "v1").path)
    with pytest.raises(RegressError, match=r"Delete it, and it is made again from cases\.jsonl"):
        build_golden(load_project(tmp_path), "v1")
    path.unlink()
    assert len(build_golden(load_project(tmp_path), "v1").cases) == 3
