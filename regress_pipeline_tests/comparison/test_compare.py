"""`regress_pipeline.compare()`, and the run that it shares with the assets."""

import asyncio
import importlib
import sys
import threading

import pytest

import regress_pipeline
from regress_pipeline import RegressError
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline_tests.projects import (
    live_project,
    numbered_cases,
    recorded_project,
    stored_diff,
    write_config,
    write_lines,
)


def breaks_three(call):
    return "no" if call.model == "new" and call.message in ("q1", "q2", "q3") else "yes"


def materialized(root):
    job = build_definitions(root).resolve_job_def("compare")
    return job.execute_in_process(partition_key="v1|new", raise_on_error=False)


def test_the_assets_and_compare_give_the_same_diff(tmp_path, server):
    live_project(tmp_path, server, cases=12)
    server.answer = breaks_three
    materialized(tmp_path)
    of_assets, calls = stored_diff(tmp_path), len(server.calls)
    (tmp_path / "data/reports/v1/new/diff.json").unlink()

    compared = regress_pipeline.compare(project=tmp_path)

    assert (stored_diff(tmp_path), len(server.calls)) == (of_assets, calls)
    assert calls > 24, "the regressions were confirmed"
    loaded = regress_pipeline.load_comparison(project=tmp_path)
    assert (compared.verdict, compared.stale) == ("fail", False)
    assert compared.cases.equals(loaded.cases) and compared.results.equals(loaded.results)
    run = Run(Inputs(tmp_path))
    in_memory = asyncio.run(run.sampler("new").compare())
    assert in_memory.model_dump(mode="json") == of_assets


def test_it_works_inside_a_running_event_loop(tmp_path, server):
    live_project(tmp_path, server)

    async def cell():
        return regress_pipeline.compare("new", "v1", project=tmp_path)

    assert (asyncio.run(cell()).verdict, len(server.calls)) == ("pass", 6)


def test_a_run_that_breaks_raises_and_leaves_no_older_verdict(tmp_path):
    recorded_project(tmp_path, ["yes"], ["yes"])
    regress_pipeline.compare(project=tmp_path)
    (tmp_path / "new.jsonl").unlink()

    with pytest.raises(RegressError, match=r"new\.jsonl"):
        regress_pipeline.compare(project=tmp_path)

    assert stored_diff(tmp_path)["verdict"] == "error"


def test_a_python_model_runs_the_code_that_is_on_disk_now(tmp_path, monkeypatch):
    def project(root):
        root.mkdir(exist_ok=True)
        models = {
            "old": {"provider": "python", "function": "shop_app:old"},
            "new": {"provider": "python", "function": "shop_app:new", "watch": ["shop_words.py"]},
        }
        write_config(root, models=models, gate={"samples": 1})
        write_lines(root / "cases.jsonl", numbered_cases(3))
        (root / "shop_app.py").write_text(
            "from shop_words import WORD\ndef old(text): return 'yes'\ndef new(text): return WORD\n"
        )
        return root

    def verdict(root, word):
        (root / "shop_words.py").write_text(f"WORD = {word!r}\n")
        return regress_pipeline.compare(project=root).verdict

    first = project(tmp_path / "first")
    (first / "shop_words.py").write_text("WORD = 'nay'\n")
    monkeypatch.syspath_prepend(first)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    importlib.import_module("shop_app")  # As a notebook would have, leaving bytecode of the same size.

    assert [verdict(first, word) for word in ("yes", "nay", "yes")] == ["pass", "fail", "pass"]
    assert verdict(project(tmp_path / "second"), "yes") == "pass"


def test_a_candidate_from_memory_on_some_cases_changes_neither_the_baseline_nor_the_reports(tmp_path, server):
    live_project(tmp_path, server, cases=6, gate={"samples": 1})
    server.answer = lambda call: "no" if call.model == "other" else "yes"
    run = Run(Inputs(tmp_path))
    cases = run.inputs.build_golden().cases[:2]
    entry = run.inputs.project.config.models["old"].model_copy(update={"model": "other"})

    diff = asyncio.run(run.sampler("old", entry, cases=cases).compare())

    assert (diff.verdict, list(diff.regressed_cases)) == ("fail", ["c0", "c1"])
    assert sorted(call.model for call in server.calls) == ["old", "old", "other", "other"]
    assert not (tmp_path / "data/reports").exists()


def test_a_run_that_dagster_launches_waits_for_the_partitions_lock(tmp_path, monkeypatch):
    recorded_project(tmp_path, ["yes"], ["yes"])
    holder, seen = Run(Inputs(tmp_path)), []
    holder.lock()

    def while_waiting(_, line):
        seen.append((line, (tmp_path / "data/reports").exists()))
        threading.Thread(target=holder.__exit__, args=[None] * 3).start()

    monkeypatch.setattr("regress_pipeline.progress.PeriodicLines.say", while_waiting)

    assert materialized(tmp_path).success
    assert seen == [("Waiting for another run of new on v1 to end.", False)]


@pytest.mark.parametrize("command", ["compare", "plan", "noise", "audit", "promote old"])
def test_every_command_refuses_an_unknown_critical_case_before_it_pays(tmp_path, server, regress, command):
    live_project(tmp_path, server, gate={"critical": ["c9"]})

    done = regress(*command.split())

    assert (done.code, "no case has the id or tag 'c9'" in done.text, server.calls) == (2, True, [])


@pytest.mark.parametrize("launch", ["regress", "dagster"])
def test_a_slip_in_the_yaml_withdraws_one_verdict_only(tmp_path, regress, launch):
    recorded_project(tmp_path, ["yes"], ["yes"])
    regress("compare")
    regress("compare", "old")
    (tmp_path / "regress.yaml").write_text("models: [")

    assert regress("compare").code == 2 if launch == "regress" else not materialized(tmp_path).success

    assert [stored_diff(tmp_path, model=name)["verdict"] for name in ("new", "old")] == ["error", "pass"]
