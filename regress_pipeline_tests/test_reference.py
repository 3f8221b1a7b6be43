"""A real model upgrade gives the figures that its authors published."""

import json

import pytest

from regress_pipeline_tests.projects import materialize, run, stored_diff


def assert_published(root, diff):
    expected = json.loads((root / "expected.json").read_text())
    assert diff["verdict"] == expected["verdict"]
    assert diff["regressed_cases"] == expected["regressed_cases"]
    for table in ("rates", "metrics"):
        published = [found for found in diff[table] if found.get("metric") != "latency_p95_ms"]
        for found, row in zip(published, expected[table], strict=True):
            assert {key: found[key] for key in row} == pytest.approx(row)
    assert "could not be confirmed" in diff["notes"][0]
    assert sum(rate["status"] == "regressed" for rate in diff["rates"]) == 6


def test_the_command_gives_the_published_result_and_nothing_else(sonnet_upgrade):
    outcome = run(sonnet_upgrade, "regress", "compare", "--json")

    assert (outcome.code, outcome.err) == (1, "")
    assert_published(sonnet_upgrade, outcome.diff)


def test_dagster_gives_the_published_result_and_passes_the_baseline(sonnet_upgrade):
    assert materialize(sonnet_upgrade, "v1.0.0|claude-sonnet-5-5").code == 1
    assert_published(sonnet_upgrade, stored_diff(sonnet_upgrade, "v1.0.0", "claude-sonnet-5-5"))

    assert materialize(sonnet_upgrade, "v1.0.0|claude-sonnet-5").code == 0
    assert "nothing was compared" in stored_diff(sonnet_upgrade, "v1.0.0", "claude-sonnet-5")["notes"][0]


def test_a_built_set_needs_neither_logs_nor_key(sonnet_upgrade, regress):
    assert "30 cases" in regress("golden").out
    (sonnet_upgrade / "production.jsonl").unlink()
    (sonnet_upgrade / "data/private/hash.key").unlink()

    assert_published(sonnet_upgrade, regress("compare", "--json").diff)
    assert not (sonnet_upgrade / "data/private/hash.key").exists()


def test_the_terminal_says_what_changed(sonnet_upgrade, regress):
    shown = regress("compare", "--verbose").out

    assert "tool_args: get_schedule.date: '2026-09-08' -> 'today'" in shown
    assert "tool_set: extra tool get_tasks" in shown
    assert "FAIL: claude-sonnet-5-5 against claude-sonnet-5 on v1.0.0 (draft)" in shown
