import csv

import pytest

from regress_pipeline.errors import RegressError
from regress_pipeline.workflows.judge_audit import read_labels
from regress_pipeline_tests.checks.judges.hearing import RUBRIC, likes_yes
from regress_pipeline_tests.loopback import Fail
from regress_pipeline_tests.projects import live_project, recorded_project


def judged(server, *checks):
    judge = server.entry("chat", "gpt-4o", max_retries=0)
    return {"judges": {"default": judge}, "routes": {"default": {"checks": list(checks)}}}


def test_judges_are_planned_bought_once_and_audited(regress, server, tmp_path):
    server.answer = likes_yes
    recorded_project(tmp_path, ["yes"] * 3, ["yes", "=no()", "yes, but no"], **judged(server, RUBRIC))

    [planned] = regress("plan", "--json").diff["judges"]
    assert (planned["to_buy"], planned["cost_usd"] > 0, server.calls) == (5, True, [])
    outcome = regress("compare", "--json")
    assert (outcome.code, len(server.calls)) == (1, 5)
    assert any("gpt-4o is a moving alias" in note for note in outcome.diff["notes"])
    assert regress("gate").code == 1

    assert "Wrote 5 calls" in regress("judge-audit", "--write", "audit.csv").out
    assert "exists already" in regress("judge-audit", "--write", "audit.csv").err
    with (tmp_path / "audit.csv").open(encoding="utf-8-sig", newline="") as sheet:
        header, *rows = csv.reader(sheet)
    assert header == ["id", "case", "check", "rubric", "input", "output", "label"]
    assert "'=no()" in [row[-2] for row in rows]
    with (tmp_path / "audit.csv").open("w", encoding="utf-8-sig", newline="") as sheet:
        labelled = [[*row[:-1], "Pass " if row[-2] == "yes" else "FALSE"] for row in rows]
        csv.writer(sheet, delimiter=";").writerows([["My labels"], map(str.upper, header), [], *labelled])
    audit = regress("judge-audit", "--read", "audit.csv", "--json").diff
    assert audit["agreement"] == 0.8
    assert [(call["case"], call["passed"]) for call in audit["wrong"]] == [("c2", True)]
    assert "the judge said pass, you said fail" in regress("judge-audit", "--read", "audit.csv").out

    config = tmp_path / "regress.yaml"
    config.write_text(config.read_text().replace("gpt-4o", "gpt-4.1"))
    assert "check_results is stale" in regress("gate").text
    assert len(server.calls) == 5


def test_an_outage_is_an_error_also_under_not_and_in_a_set(regress, server, tmp_path):
    server.answer = lambda call: Fail(503)
    checks = [RUBRIC | {"type": "not-llm-rubric"}, {"type": "assert-set", "assert": [RUBRIC]}]
    recorded_project(tmp_path, ["yes"], ["no"], **judged(server, *checks))

    outcome = regress("compare", "--json")

    assert outcome.code == 2
    assert ["judge default: The server failed" in reason for reason in outcome.diff["reasons"]] == [True] * 2


def test_an_advisory_judge_with_a_bad_key_warns_and_confirmations_go_on(regress, server, tmp_path):
    server.answer = lambda call: {"old": "yes", "new": "no"}.get(call.model) or Fail(401)
    checks = [{"type": "equals", "value": "yes"}, {"type": "pairwise"}]
    live_project(tmp_path, server, cases=2, **judged(server, *checks))

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.rate("equals")["confirmed"]) == (1, True)
    assert any("pairwise" in note and "key is missing" in note for note in outcome.diff["notes"])


def test_confirmations_and_noise_are_judged_too(regress, server, tmp_path):
    server.answer = lambda call: {"old": "yes", "new": "no"}.get(call.model) or likes_yes(call)
    live_project(tmp_path, server, cases=2, **judged(server, RUBRIC))

    assert regress("plan", "--samples", "3", "--json").diff["judges"][0]["to_buy"] == 12
    assert regress("compare", "--json").rate("llm-rubric")["confirmed"]
    noise = regress("noise", "--samples", "2", "--json").diff
    assert {row["check"]: row["rate"] for row in noise["checks"]} == {"completed": 1, "llm-rubric": 1}
    assert "moving alias" in noise["notes"][0]
    assert sum(call.model == "gpt-4o" for call in server.calls) == 4
    assert regress("plan", "--json").diff["judges"][0] == {
        "model": "judge default",
        "stored": 4,
        "to_buy": 0,
        "cost_usd": 0,
        "batch_cost_usd": 0,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no labels"),
        ("id,label\naudit1-a,\n", "has no labels"),
        ("id,case\naudit1-a,c0\n", ":2: has no `label`"),
        ("id,label\naudit1-a,maybe\n", ":2: the label 'maybe' is unknown"),
        ("id,label\naudit2-a,pass\n", ":2: its `id`"),
        ("id,label\naudit1-a,pass\naudit1-a,fail\n", ":3: an earlier row"),
    ],
)
def test_a_sheet_that_cannot_be_read_says_why(text, cause, tmp_path):
    (tmp_path / "audit.csv").write_text(text)
    with pytest.raises(RegressError, match=cause):
        read_labels(tmp_path / "audit.csv")
