"""Values planted in every field of a log reach no file and no output."""

import json
from collections import Counter

import dagster as dg
import pyarrow.parquet as pq
import pytest

from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline.privacy.scrubber import Scrubbed, Scrubber
from regress_pipeline_tests.logs.projects import project_with, turn
from regress_pipeline_tests.projects import run

PATTERNS = [
    "zelda.q@fastmail.com",
    "415-867-2671",
    "4539 1488 0343 6467",
    "GB82WEST12345698765432",
    "536-22-8145",
]
PATTERNS += ["81.2.69.142", "sk-proj-Zx81kQm4Lr7Tn2Vb9Wc5Hd3Jf6Yg0Pa"]
NAME = "Gwendolyn Okafor"


def planted_log(values):
    text = "Please note: " + ", and ".join(values) + "."
    full = turn(
        0,
        request_id=f"req-{values[0]}",
        route=values[0],
        input=text,
        output=json.dumps({"note": text, values[0]: 1}),
        system=text,
        history=[{"role": "user", "content": text}],
        tools=[{"name": "send", "description": text}],
        tool_calls=[{"name": "send", "args": {"body": json.dumps([text])}, "result": {"deep": [text]}}],
        tags=values,
        model=values[0],
        other=text,
    )
    labelled = [
        turn(n, output=json.dumps({"owner": values[0]}) if n % 2 else values[1]) for n in range(1, 60)
    ]
    return [full, *labelled, b'{"input": "' + text.encode(), turn(99, history=text)]


def everything_in(folder):
    for path in folder.rglob("*"):
        if path.suffix == ".parquet":
            table = pq.ParquetFile(path)
            yield path, f"{table.read().to_pylist()}{table.metadata.metadata}"
        elif path.is_file() and path.name != "log.jsonl":
            yield path, path.read_bytes().decode(errors="ignore")


@pytest.mark.parametrize("names", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_planted_values_are_nowhere(tmp_path, names):
    values = [*PATTERNS, NAME] if names else PATTERNS
    project = project_with(tmp_path / "project", planted_log(values), pii={"names": names})
    folders = {name: tmp_path / name for name in ("DAGSTER_HOME", "TMPDIR")}
    for folder in folders.values():
        folder.mkdir()

    outcome = run(project.root, "regress", "golden", **{name: str(path) for name, path in folders.items()})

    assert outcome.code == 0, outcome.text
    assert "log.jsonl:61" in outcome.out
    texts = dict(everything_in(tmp_path)) | {"output": outcome.text}
    assert "Please note" in texts[project.golden_file("v1")]
    pieces = [*PATTERNS, "zelda", *(NAME.split() if names else [])]
    assert [(where, piece) for where, text in texts.items() for piece in pieces if piece in text] == []


def test_a_leak_blocks_the_run_and_is_not_written(tmp_path, monkeypatch):
    project = project_with(tmp_path, [turn(0, input=f"Mail {PATTERNS[0]}")])
    monkeypatch.setattr(
        Scrubber, "scrub", lambda _, records, *more: [Scrubbed(r, Counter()) for r in records]
    )
    job = build_definitions(tmp_path).resolve_job_def("build_golden_set")

    result = job.execute_in_process(
        partition_key=dg.MultiPartitionKey({"dataset": "v1", "model": "old"}), raise_on_error=False
    )

    [check] = result.get_asset_check_evaluations()
    assert (result.success, check.check_name, check.passed) == (False, "no_pii", False)
    assert "email in the input of t0" in check.description
    assert not project.golden_file("v1").exists()
    assert not any("zelda" in text for _, text in everything_in(tmp_path))
