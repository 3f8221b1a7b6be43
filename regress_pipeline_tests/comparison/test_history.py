import json
import shutil
import subprocess

import pytest

from regress_pipeline_tests.projects import live_project, recorded_project, write_lines

PRICE = {"price": {"input": 1000, "output": 1000}}


def runs(regress, *case):
    listed = json.loads(regress("history", *case, "--json").out)
    assert listed["format"] == 1
    return listed["runs"]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.json")}


def test_each_run_is_kept_with_its_commit_and_spend_and_never_changed(tmp_path, server, regress):
    live_project(tmp_path, server, old=PRICE, new=PRICE)
    assert "No run has been kept" in regress("history").out
    bought = regress("compare")
    first = files(tmp_path / "data/runs")
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    regress("compare")
    (tmp_path / "cases.jsonl").write_text("{")
    regress("compare")

    broken, free, paid = runs(regress)

    assert [run["verdict"] for run in (broken, free, paid)] == ["error", "pass", "pass"]
    assert (paid["commit"], paid["dataset"], paid["candidate"], paid["calls"]) == (None, "v1", "new", 6)
    assert free["commit"] == subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert free["cost_usd"] == 0 < paid["cost_usd"]
    assert f"${paid['cost_usd']:.4f}" in bought.err
    assert f"3 runs cost ${paid['cost_usd']:.4f} in total" in regress("history").out
    assert first.items() <= files(tmp_path / "data/runs").items()


def test_a_model_of_unknown_price_is_not_counted_as_free(tmp_path, server, regress):
    live_project(tmp_path, server)
    regress("compare")

    assert runs(regress)[0]["cost_usd"] is None
    assert "leaving out 1 whose cost is unknown" in regress("history").out


def test_a_cases_history_says_when_it_started_failing(tmp_path, regress):
    for answer in ("yes", "yes", "no", "nope"):
        recorded_project(tmp_path, ["yes", "yes"], ["yes", answer])
        regress("compare")

    listed = runs(regress, "c1")

    assert [run["status"] for run in listed] == ["regressed", "regressed", "unchanged", "unchanged"]
    assert {run["status"] for run in runs(regress, "c0")} == {"unchanged"}
    said = " ".join(regress("history", "c1").out.split())
    assert f"regressed since run {listed[1]['id']}. It was unchanged in run {listed[2]['id']}." in said
    unknown = regress("history", "c11")
    assert (unknown.code, "Did you mean 'c1'?" in unknown.err) == (2, True)


def test_a_damaged_run_is_named(tmp_path, regress):
    recorded_project(tmp_path, ["yes"], ["yes"])
    regress("gate")
    (path,) = tmp_path.glob("data/runs/*/run.json")
    path.write_text('{"format": 1}')

    assert f"{path}: is damaged" in regress("history").err


def test_prune_removes_only_when_told_and_only_what_nothing_reads(tmp_path, server, regress):
    def project(system):
        checks = [{"type": "equals", "value": "yes"}, {"type": "llm-rubric", "value": "Agrees."}]
        route = {"default": {"system": system, "checks": checks}}
        live_project(
            tmp_path, server, cases=8, routes=route, judges={"default": server.entry("chat", "judge")}
        )

    def answer(call):
        if call.model == "judge":
            return '{"reason": "fine", "pass": true}'
        return "no" if call.model == "new" and call.message in ("q1", "q2") else "yes"

    server.answer = answer
    project("Old prompt.")
    regress("compare")
    outdated = sum(call.model == "new" for call in server.calls)
    project("New prompt.")
    commands = [
        ["compare"],
        ["noise", "--samples", "2"],
        ["audit", "--judges"],
        ["promote", "old"],
        ["compare"],
    ]
    codes = [regress(*command).code for command in commands]
    before = files(tmp_path / "data")

    shown = regress("prune", "--keep", "1")
    assert "would remove 2 runs" in shown.out and f"{outdated} stored replies from new" in shown.out
    assert files(tmp_path / "data") == before

    assert "Removed 2 runs" in regress("prune", "--keep", "1", "--yes").out
    assert [run["kind"] for run in runs(regress)] == ["compare", "promote", "audit", "noise"]
    server.calls.clear()
    assert ([regress(*command).code for command in commands], server.calls) == (codes, [])


def test_prune_does_not_depend_on_the_shell_or_the_reports(tmp_path, server, regress, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.entry("chat", "new")["base_url"])
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    live_project(tmp_path, server, new={"base_url": None, "api": "chat"})
    assert [regress("compare").code, regress("compare").code] == [0, 0]
    stored = files(tmp_path / "data/store")
    monkeypatch.delenv("OPENAI_BASE_URL")
    shutil.rmtree(tmp_path / "data/reports")

    assert "Removed 1 run and 0 stored replies" in regress("prune", "--keep", "1", "--yes").out
    assert files(tmp_path / "data/store") == stored


@pytest.mark.parametrize("later", ["gate", "broken"])
def test_prune_keeps_what_the_last_comparison_read_whatever_ran_since(tmp_path, server, regress, later):
    live_project(tmp_path, server)
    regress("compare")
    stored = files(tmp_path / "data/store")
    if later == "broken":
        write_lines(tmp_path / "cases.jsonl", ["{"])
    assert regress("gate" if later == "gate" else "compare").code == 2 * (later == "broken")

    assert "Removed 1 run" in regress("prune", "--keep", "1", "--yes").out
    assert files(tmp_path / "data/store") == stored


def test_prune_keeps_the_replies_of_a_model_that_has_no_entry(tmp_path, server, regress, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    live_project(tmp_path, server)
    assert regress("compare", "gpt-5.4").code == 0
    stored = files(tmp_path / "data/store")

    regress("prune", "--keep", "0", "--yes")

    assert files(tmp_path / "data/store") == stored


def test_prune_keeps_a_reply_that_no_run_lists(tmp_path, server, regress):
    live_project(tmp_path, server)
    regress("compare")
    shutil.rmtree(tmp_path / "data/runs")
    stored = files(tmp_path / "data/store")
    live_project(tmp_path, server, new={"model": "newer"})
    regress("compare")

    regress("prune", "--keep", "0", "--yes")

    assert stored.items() <= files(tmp_path / "data/store").items()


def test_the_history_totals_every_command_that_spends(tmp_path, server, regress):
    server.answer = lambda call: "no" if call.model == "new" else "yes"
    live_project(tmp_path, server, old=PRICE, new=PRICE)
    for command in ("compare", "compare --only-failing", "noise", "promote old", "plan", "audit"):
        regress(*command.split())

    listed = runs(regress)

    assert [run["kind"] for run in listed] == ["promote", "noise", "only-failing", "compare"]
    assert sum(run["calls"] for run in listed) == len(server.calls)
    assert all(run["result"] and {"config", "cases"} <= run["inputs"].keys() for run in listed)
    assert [run["verdict"] for run in listed] == [None, None, None, "fail"]
