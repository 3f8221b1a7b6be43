import pytest

from regress_pipeline_tests.projects import numbered_cases, recorded_project, write_lines


def test_show_prints_any_case_in_full_and_as_text(tmp_path, regress, compare):
    hostile = "[red]no[/red]\x1b[2J\n  passed   equals\n" + "long " * 2000 + "end"
    cases = numbered_cases(2, history=[{"role": "user", "content": "Earlier"}])
    again = {"id": "c1", "output": "yes"}
    recorded_project(tmp_path, ["yes", "yes"], [hostile, "yes", again], cases)
    compare()

    shown = regress("show", "c0").out
    assert (
        "c0: regressed on equals" in shown and "| user: Earlier" in shown and "long " * 2000 + "end" in shown
    )
    assert "[red]no[/red]\\x1b[2J" in shown and "\x1b" not in shown
    assert shown.splitlines().count("  passed   equals") == 1
    assert "regress accept c0 --model new --dataset v1" in shown

    unchanged = regress("show", "c1", "--model", "new", "--dataset", "v1").out
    assert "no gating check changed" in unchanged and "2 of 2 samples" in unchanged
    assert "regress accept" not in unchanged

    write_lines(tmp_path / "new.jsonl", [again])
    assert "The project has changed since this run" in regress("show", "c0").out


def test_rank_orders_by_verdict_then_quality_then_cost(tmp_path, regress, compare):
    said = {
        "old": "yyyn",
        "dear": "yyyn",
        "cheap": "yyyn",
        "best": "yyyy",
        "worse": "ynnn",
        "untried": "yyyy",
    }
    cases = numbered_cases(4, expected_output="y")
    cases[0]["route"] = "rare"
    models = {name: {"provider": "recorded", "path": f"{name}.jsonl"} for name in said}
    recorded_project(tmp_path, [], [], cases, models=models, candidate=None, routes={})
    for name, letters in said.items():
        cost = {"dear": 0.02, "best": None}.get(name, 0.01)
        lines = [
            {"id": f"c{n}", "output": letter, "cost_usd": cost, "latency_ms": 100 if n else 500}
            for n, letter in enumerate(letters)
        ]
        write_lines(tmp_path / f"{name}.jsonl", lines)
    assert "No model has been compared" in regress("rank").err
    for name in ("worse", "dear", "cheap", "best"):
        compare(name)

    ranking = regress("rank", "--json").diff
    assert [(m["model"], m["verdict"], m["quality"], m["cost_usd"]) for m in ranking["models"]] == [
        ("best", "pass", 1, None),
        ("cheap", "pass", 0.75, pytest.approx(0.01)),
        ("dear", "pass", 0.75, pytest.approx(0.02)),
        ("worse", "fail", 0.25, pytest.approx(0.01)),
    ]
    assert (ranking["baseline"]["latency_ms"], ranking["not_compared"]) == (200, ["untried"])

    write_lines(tmp_path / "best.jsonl", [{"id": "c0", "output": "n"}])
    shown = regress("rank").out
    assert shown.index("worse") < shown.index("pass (stale)")
