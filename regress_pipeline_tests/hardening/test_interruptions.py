"""Kills, a full disk and runs at the same time, each in a real process."""

import os
import threading
import time
from pathlib import Path

import pytest

from regress_pipeline_tests.hardening.processes import KILLED, fill_disk_at, forked, kill_before, started
from regress_pipeline_tests.hardening.shop import (
    BROKEN,
    CASES,
    REPORTS,
    answer,
    committed,
    shop_project,
    stored_replies,
    verdicts,
)
from regress_pipeline_tests.projects import write_config

pytestmark = pytest.mark.slow

WRITES = [
    "production_logs.parquet",
    "scrubbed_logs.parquet",
    "golden-v1.manifest.json",
    "golden-v1.jsonl",
    "replies/*.json",
    "candidate_outputs.parquet",
    "check_results.parquet",
    "confirmation_outputs.parquet",
    "confirmations.parquet",
    "report.md",
    "report.html",
    "junit.xml",
    "diff.json",
]
TO_COMMIT = {"golden-v1.jsonl", "golden-v1.manifest.json", "v1.jsonl", "run.json", *REPORTS}


def plant_old_verdict(root):
    (root / "data/reports/v1/new").mkdir(parents=True, exist_ok=True)
    for name in REPORTS:
        (root / "data/reports/v1/new" / name).write_text('{"verdict": "OLD"}')


def scratch_files(root):
    return list(root.rglob(".regress-scratch-*"))


def test_a_kill_in_each_stage_loses_nothing_and_leaves_no_verdict(tmp_path, server):
    shop_project(tmp_path, server)
    stored = {}
    for name in WRITES:
        plant_old_verdict(tmp_path)
        assert forked(tmp_path, "compare", fault=(kill_before, f"*/{name}")).code == KILLED, name
        left = verdicts(tmp_path)
        assert "diff.json" not in left and not any("OLD" in text for text in left.values()), name
        assert {Path(path).name for path in committed(tmp_path)} <= TO_COMMIT, name
        assert stored.items() <= (stored := stored_replies(tmp_path)).items(), name
        if name.endswith(".parquet"):
            refused = forked(tmp_path, "gate")
            assert refused.code == 2 and "Run `regress compare`" in refused.text, name

    assert len(scratch_files(tmp_path)) >= len(WRITES)
    done = forked(tmp_path, "compare", "--json")
    assert (done.code, done.diff["regressed_cases"]) == (1, BROKEN)
    assert len(server.calls) <= len(stored_replies(tmp_path)) + 2  # One call in flight for each model.

    for path in [*tmp_path.glob("data/reports/**/*"), *tmp_path.glob("data/work/runs/**/*")]:
        os.utime(path, (0, 0))
    assert forked(tmp_path, "compare").code == 1
    assert not scratch_files(tmp_path / "data/reports") + scratch_files(tmp_path / "data/work/runs")


def test_a_killed_promotion_leaves_the_old_record_or_none(tmp_path, server):
    shop_project(tmp_path, server)
    record = tmp_path / "data/baselines/v1.jsonl"
    assert forked(tmp_path, "golden").code == 0
    for name in ("golden-v1.manifest.json", "baselines/v1.jsonl"):
        assert forked(tmp_path, "promote", "old", fault=(kill_before, f"*/{name}")).code == KILLED
        assert not record.exists()
    assert forked(tmp_path, "promote", "old").code == 0
    assert len(server.calls) == CASES * 6

    before, force = record.read_bytes(), ("promote", "new", "--force", "--reason", "Test")
    assert forked(tmp_path, *force, fault=(kill_before, "*/baselines/v1.jsonl")).code == KILLED
    assert record.read_bytes() == before
    assert {Path(path).name for path in committed(tmp_path)} <= TO_COMMIT
    assert forked(tmp_path, *force).code == 0
    assert record.read_bytes() != before and len(server.calls) == CASES * 12


def test_a_disk_that_fills_in_each_stage_gives_an_error_that_says_so(tmp_path, server):
    shop_project(tmp_path, server)
    stored = {}
    for name in ["private/.gitignore", *WRITES[:-1]]:
        plant_old_verdict(tmp_path)
        full = forked(tmp_path, "compare", fault=(fill_disk_at, f"*/{name}"))
        assert full.code == 2 and "free space" in " ".join(full.text.split()), (name, full.text)
        assert verdicts(tmp_path) == {} and not scratch_files(tmp_path), name
        assert stored.items() <= (stored := stored_replies(tmp_path)).items(), name

    done = forked(tmp_path, "compare", "--json")
    assert (done.code, done.diff["regressed_cases"]) == (1, BROKEN)
    assert len(server.calls) <= len(stored_replies(tmp_path)) + 6  # Buying stops once storing fails.


def test_a_second_run_of_a_partition_waits_and_gets_its_own_verdict(tmp_path, server):
    shop_project(tmp_path, server)
    buying, carry_on = threading.Event(), threading.Event()

    def slowly(call):
        buying.set()
        carry_on.wait(120)
        return answer(call)

    server.answer = slowly
    with started(tmp_path, "compare", "--json") as first:
        assert buying.wait(120)
        lenient = ("--samples", "2", "--max-drop", "0.5", "--min-ratio", "0.5")
        with started(tmp_path, "compare", "--json", *lenient) as second:
            time.sleep(2)  # Long enough to reach the lock on a quiet machine. The test holds either way.
            carry_on.set()
            strict, relaxed = first(), second()

    assert (strict.code, relaxed.code) == (1, 0)
    assert strict.diff["regressed_cases"] == BROKEN
    assert verdicts(tmp_path)["diff.json"] == "pass"
    assert len(server.calls) == len(stored_replies(tmp_path))


def test_runs_of_different_partitions_share_a_fresh_project(tmp_path, server):
    shop_project(tmp_path, server)
    write_config(
        tmp_path,
        logs={"paths": ["log.jsonl"]},
        pii={"names": False},
        datasets={"v1": {"per_route": CASES}},
        models={name: server.entry("chat", name) for name in ("old", "new", "good")},
    )
    with started(tmp_path, "compare", "new") as bad, started(tmp_path, "compare", "good") as good:
        assert (bad().code, good().code) == (1, 0)
    assert len(server.calls) == len(stored_replies(tmp_path))
