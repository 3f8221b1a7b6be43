"""A stored file that is valid JSON of the wrong shape is named, unless it is simply made again."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

from regress_pipeline_tests.hardening.shop import shop_project
from regress_pipeline_tests.hardening.stored import KEY_VARIABLE, RELEASES, write_app
from regress_pipeline_tests.projects import write_lines

pytestmark = pytest.mark.slow

SHAPES = {
    "a list": lambda old: [1],
    "only a format": lambda old: {"format": 1},
    "other types": lambda old: {key: 1 if key == "format" else [[None]] for key in old},
    "hollow": lambda old: {key: 1 if key == "format" else {"x": []} for key in old},
}
GATE, PLAN = ("gate",), ("plan",)
TABLES = ("baseline_outputs", "candidate_outputs", "check_results", "confirmation_outputs", "confirmations")
READERS = [
    ("0.1.0", "datasets/*.manifest.json", GATE),
    ("0.1.0", "datasets/golden-v1.jsonl", GATE),
    ("0.1.0", "baselines/v1.jsonl", GATE),
    ("0.1.0", "store/generations/*", GATE),
    ("0.1.0", "reports/v1/new/diff.json", ("show", "t1")),
    *(("0.1.0", f"work/runs/v1/new/{name}.parquet", GATE) for name in TABLES),
    ("0.1.0", "work/runs/v1/new/check_results.parquet", ("show", "t1")),
    ("0.1.0-judged", "baselines/verdicts/*", PLAN),
    ("0.1.0-judged", "datasets/accepted-v2.jsonl", PLAN),
    ("0.1.0", "store/replies/*/*", ("compare",)),
    ("0.1.0", "runs/*/run.json", ("history",)),
    ("0.1.0", "runs/*/cases.json", ("history", "t1")),
    ("0.1.0-wired", "store/first_seen/*.json", PLAN),
]


def reshape(path, shape):
    """Every JSON value that the file has: itself, each of its lines, or its metadata."""
    if path.suffix == ".parquet":
        table = pq.ParquetFile(path).read()
        found = pq.read_metadata(path).metadata
        ours = {k: json.dumps(shape(json.loads(v))) for k, v in found.items() if k.startswith(b"regress")}
        pq.write_table(table.replace_schema_metadata(ours), path)
    elif path.suffix == ".jsonl":
        write_lines(path, [shape(json.loads(line)) for line in path.read_text().splitlines()])
    else:
        path.write_text(json.dumps(shape(json.loads(path.read_text()))))


@pytest.mark.parametrize(("release", "pattern", "command"), READERS)
def test_a_file_of_the_wrong_shape_is_named(tmp_path, regress, monkeypatch, release, pattern, command):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    monkeypatch.setenv("DEPLOY", "blue")
    shutil.copytree(RELEASES / release, tmp_path, dirs_exist_ok=True)
    write_app(tmp_path)
    if not any(tmp_path.glob(f"data/{pattern}")):
        regress(*(PLAN if command == PLAN else GATE))
    whole = {path: path.read_bytes() for path in tmp_path.glob(f"data/{pattern}")}
    for name, shape in SHAPES.items():
        for path, data in whole.items():
            path.write_bytes(data)
            reshape(path, shape)
        outcome = regress(*command)
        said = "".join(outcome.text.split())
        assert outcome.code == 2 and "Unexpected" not in said, name
        assert any(path.stem in said for path in whole), name


def test_a_stored_round_that_cannot_be_continued_is_named(tmp_path, regress, monkeypatch):
    monkeypatch.setenv("DEPLOY", "blue")
    shutil.copytree(RELEASES / "0.1.0-wired", tmp_path, dirs_exist_ok=True)
    write_app(tmp_path)
    for path in tmp_path.glob("data/store/replies/*/*"):
        reshape(path, lambda old: old | {"round": old["round"] | {"carry": {}}})
    outcome = regress("plan")
    assert outcome.code == 2 and "data/store/replies/" in outcome.err and "is damaged" in outcome.err


@pytest.mark.parametrize("pattern", ["outline.json", "**/*_logs.parquet", "../store/snapshots/*"])
def test_what_is_expendable_is_made_again(tmp_path, server, regress, pattern):
    shop_project(tmp_path, server)
    assert regress("compare").code == 1
    paths = list((tmp_path / "data/work").glob(pattern))
    for path in paths:
        reshape(path, SHAPES["only a format"])
    shutil.rmtree(tmp_path / "data/datasets")
    assert paths and regress("compare").code == 1
