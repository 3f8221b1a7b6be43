"""A fault on the baseline's side must not hide what the candidate broke."""

import json

import pytest

from regress_pipeline_tests.checks.judges.refereed import Shop
from regress_pipeline_tests.comparison.test_promotion import record
from regress_pipeline_tests.loopback import Fail
from regress_pipeline_tests.projects import live_project, write_lines
from regress_pipeline_tests.replay.test_stale_records import UNRELATED, other_cases

pytestmark = pytest.mark.slow

FOUND = {"type": "contains", "value": "Found"}


def edit_config(root, edit):
    config = json.loads((root / "regress.yaml").read_text())
    edit(config)
    (root / "regress.yaml").write_text(json.dumps(config))


def test_empty_further_samples_of_the_baseline_clear_no_drop(regress, server, tmp_path):
    live_project(tmp_path, server, 6)
    assert regress("compare", "old").code == 0
    server.answer = lambda call: "" if call.model == "old" else "no" if call.message < "q3" else "yes"
    done = regress("compare", "--json")
    assert done.code == 3 and "(c0, c1, c2)" in done.diff["reasons"][0]
    assert "the reply is empty" in done.diff["reasons"][0]


def test_a_comparison_that_both_fail_unruled_hides_no_other(regress, server, tmp_path):
    shop = Shop(tmp_path, server, cases=6, checks=[{"type": "equals"}], result="shop", referee=False)
    cases = [json.loads(line) for line in (tmp_path / "cases.jsonl").read_text().splitlines()]
    for number, case in enumerate(cases):
        case["expect"]["output"] = "Here is a shop" if number < 4 else "Found shop"
    write_lines(tmp_path / "cases.jsonl", cases)
    shop.change("new", worse=[0, 1, 2], same=[5])
    assert regress("compare").code == 1
    assert regress("review", "c5", "--as", "same").code == 0
    done = regress("compare", "--json")
    assert (done.code, done.rate("tool-args")["regressed"]) == (1, 3)


def test_a_baseline_loop_that_waits_for_the_referee_hides_no_loss(regress, server, tmp_path):
    shop = Shop(tmp_path, server, cases=6, result="shop")
    edit_config(tmp_path, lambda config: config["routes"]["default"].update(checks=[FOUND]))
    shop.change("old", same=[0, 1, 2])
    shop.change("new", worse=[0, 1, 2])
    answer = server.answer
    server.answer = lambda call: Fail(500) if call.model == "ref" else answer(call)
    done = regress("compare", "--json")
    assert done.code == 2 and "stand-in gave no answer: judge ref" in done.diff["reasons"][0]
    server.answer = answer
    assert regress("compare").code == 1


def test_a_changed_header_is_not_compared_with_itself_under_another_model(
    regress, server, tmp_path, monkeypatch
):
    server.answer = lambda call: "no" if call.headers["x-zone"] == "green" and call.message < "r3" else "yes"
    zoned = {"headers": {"x-zone": "${ZONE}"}}
    monkeypatch.setenv("ZONE", "blue")
    live_project(tmp_path, server, old=zoned, new=zoned)
    assert regress("promote", "old").code == 0
    other_cases(tmp_path)
    live_project(tmp_path, server, old=zoned, new=zoned, datasets=UNRELATED)
    monkeypatch.setenv("ZONE", "green")
    done = regress("compare")
    assert done.code == 2 and "both sides would get the change" in " ".join(done.text.split())


def test_a_record_of_empty_further_samples_clears_no_critical_case(regress, server, tmp_path):
    live_project(tmp_path, server, gate={"samples": 1})
    assert regress("compare").code == 0
    live_project(tmp_path, server, new={"model": "worse"}, gate={"critical": ["c0"]})
    server.answer = lambda call: "yes" if call.message != "q0" else "" if call.model == "old" else "no"
    assert regress("promote", "old").code == 0
    done = regress("compare", "--json")
    assert done.code == 3 and "promote it again" in done.diff["reasons"][0]


def test_a_loop_that_waits_for_the_referee_is_not_promoted(regress, server, tmp_path):
    Shop(tmp_path, server, cases=2, checks=[FOUND], result="shop").change("old", same=[0])
    answer = server.answer
    server.answer = lambda call: Fail(500) if call.model == "ref" else answer(call)
    done = regress("promote", "old")
    assert done.code == 2 and "stand-in gave no answer: judge ref" in done.text
    server.answer = answer
    assert regress("promote", "old").code == 0
    assert record(tmp_path)[1]["replies"][0]["output"] == "Found shop"


def test_unruled_further_samples_of_the_baseline_clear_no_drop(regress, server, tmp_path):
    shop = Shop(tmp_path, server, cases=6)
    shop.change("new", worse=[0, 1, 2])
    assert regress("compare", "--samples", "1").code == 1
    shop.change("old", same=[0, 1, 2])
    answer = server.answer
    server.answer = lambda call: Fail(500) if call.model == "ref" else answer(call)
    done = regress("compare", "--json")
    assert done.code == 2 and "The referee gave no ruling" in done.diff["reasons"][0]
