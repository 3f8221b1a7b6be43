"""What diff.json tells a reviewer about each case, and about the run."""

import pytest

import regress_pipeline
from regress_pipeline.comparison.latest import last_run
from regress_pipeline.comparison.project import load_project
from regress_pipeline.workflows.accept import accept_cases
from regress_pipeline_tests.checks.judges.refereed import Shop
from regress_pipeline_tests.loopback import Say


def compared(root):
    regress_pipeline.compare(project=root)
    project = load_project(root)
    return last_run(project, project.partition()).diff


def test_an_excused_change_has_its_replies_results_and_findings(tmp_path, server):
    Shop(tmp_path, server, cases=3, result="a bakery").change("new", same=[1])

    diff = compared(tmp_path)

    (case,), change = diff.other_cases, diff.rulings["c1"]
    assert (diff.cases, case.input, case.production.tool_calls[0]["args"]) == ([], "q1", {"city": "Oslo"})
    (call,) = change.reply.rounds[0]["tool_calls"]
    assert (call["args"], call["result"]) == ({"city": "Oslo, Norway"}, "a bakery")
    assert [(f.expected, f.actual) for f in change.findings["tool-args"]] == [("Oslo", "Oslo, Norway")]
    assert [(r.route, r.n, r.candidate) for r in diff.routes] == [("default", 3, 1)]


@pytest.mark.parametrize(
    ("answer", "why"),
    [('{"acceptable": "A"}', "orders"), ('{"acceptable": "both"}', "label"), ("Who knows?", "failed")],
)
def test_it_says_why_the_referee_gave_no_ruling(tmp_path, server, answer, why):
    logged = {"city": "Oslo", "speed": "urgent"}
    shop = Shop(tmp_path, server, cases=2, logged=logged, gate={"critical": ["c1"], "samples": 1})
    shop.new = dict.fromkeys([0, 1], logged | {"speed": "high"})
    shop.referee = lambda call: answer

    assert {case: c.unruled for case, c in compared(tmp_path).rulings.items()} == {
        "c0": why,
        "c1": "critical",
    }


def test_can_accept_is_what_accept_then_does(tmp_path, server):
    shop = Shop(
        tmp_path,
        server,
        cases=4,
        referee=False,
        result="a bakery",
        checks=[{"type": "not-contains", "value": "Sorry"}],
    )
    shop.new = {0: {"city": "Bergen"}, 1: Say("Sorry."), 2: Say("It is shut.")}

    offered = {case.id for case in compared(tmp_path).cases if case.can_accept}

    project = load_project(tmp_path)
    done = accept_cases(project, project.partition(), ["c0", "c1", "c2"], "It moved.")
    assert (offered, set(done.changes)) == ({"c2"}, {"c0", "c2"})  # In doubt, it is not offered.
    assert {case.id for case in compared(tmp_path).cases if case.accepted} >= offered


def test_a_run_has_its_own_facts_and_those_of_earlier_runs(tmp_path, server):
    Shop(tmp_path, server, cases=4, referee=False, gate={"samples": 1}).change("new", worse=[0])
    first = compared(tmp_path).run
    regress_pipeline.compare("old", project=tmp_path)
    (damaged := tmp_path / "data/runs/9-damaged").mkdir()
    (damaged / "run.json").write_text("{")

    second = compared(tmp_path).run

    assert (first.calls, first.earlier, second.calls) == (8, [], 0)
    assert [(r.id, r.verdict, r.regressed, r.passing) for r in second.earlier] == [
        (first.id, "fail", 1, 0.75)
    ]
