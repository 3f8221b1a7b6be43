import json

import pytest

from regress_pipeline.model.diff import Diff, Metric, RouteShare
from regress_pipeline.model.pairs import by_name
from regress_pipeline.progress import PeriodicLines
from regress_pipeline.report import summary
from regress_pipeline_tests.checks.judges.test_preference import contest
from regress_pipeline_tests.loopback import Fail
from regress_pipeline_tests.projects import live_project, recorded_project, stored_diff, write_lines
from regress_pipeline_tests.report.diffs import case, change, diff_of, rate


def test_the_five_answers_have_figures_and_no_configuration_key():
    cases = [case("a", change("rare")), case("b", change("common")), case("c", change("common"))]
    diff = diff_of(
        [*cases, case("d", change("was wrong", kind="fixed"))],
        reasons=["1 check dropped by more than max_drop: triage/all comparisons."],
        rates=[rate("all comparisons", difference_interval=(-0.17, -0.05))],
        routes=[RouteShare(route="triage", n=100, baseline=1, candidate=0.9, errored=0)],
        metrics=[
            Metric(route="triage", metric="cost_usd", baseline=0.02, candidate=0.01),
            Metric(route="triage", metric="latency_ms", baseline=1000, candidate=1500),
        ],
        monthly_cases={"triage": 30_000},
    )

    ship, worse, better, cost, sure = (" ".join([a.short, *a.lines]) for a in summary.answers(diff))

    assert (
        ship
        == "No. On triage, acceptable answers went from 100.0% to 90.0%. You allow a loss of 2 in 100 cases."
    )
    assert worse == "3 of 100 cases. Largest cause, with 2 cases on triage: common"
    assert better.startswith("1 of 100 cases.") and "was wrong" in better
    assert "Cost falls 50%. Waiting time rises 50%." in cost and "$300.00, against $600.00" in cost
    assert "about 7%." in sure and "Nothing rests on a model's word." in sure


@pytest.mark.parametrize(
    ("unanswered", "expected"),
    [
        (
            ["q1"],
            {
                "What got worse?": "Unknown, as 1 case could not be checked.",
                "How sure is this?": "It rests on 2 of 3 cases.",
            },
        ),
        (["q0", "q1", "q2"], {}),
    ],
)
def test_a_case_with_no_reply_is_no_evidence(tmp_path, server, regress, unanswered, expected):
    live_project(tmp_path, server, new={"max_retries": 0})
    server.answer = lambda call: Fail(503) if call.model == "new" and call.message in unanswered else "yes"

    assert regress("compare").code == 2

    said = {a.question: a.short for a in summary.answers(Diff.model_validate(stored_diff(tmp_path)))}
    assert said["Can we ship?"] == "Unknown: the run broke."
    assert {
        question: said[question] for question in said.keys() & {"What got worse?", "How sure is this?"}
    } == expected


def test_the_monthly_bill_follows_the_times_in_the_logs(tmp_path, server, monkeypatch, regress):
    turns = ({"request_id": f"r{n}", "input": f"q{n}", "output": "yes", "model": "gpt-4o"} for n in range(11))
    write_lines(
        tmp_path / "log.jsonl", (t | {"ts": f"2026-01-{n + 1:02}T00:00:00Z"} for n, t in enumerate(turns))
    )
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "synthetic")
    regress("init", "log.jsonl", "--candidate", "gpt-4o-mini", "--no-names", "--no-judge")

    assert "A month at the logs' rate (33 cases) costs $" in regress("compare").out


def test_the_terminal_leaves_out_a_note_that_asks_for_nothing(tmp_path, regress):
    recorded_project(tmp_path, ["yes"], ["no"])

    assert "cannot be sampled again" not in regress("compare").out
    assert "cannot be sampled again" in regress("gate", "--verbose").out
    assert "cannot be sampled again" in json.dumps(regress("gate", "--json").diff["notes"])


@pytest.mark.parametrize(
    ("reason", "named"),
    [
        ("Reply B beats response A.", "The baseline beats the candidate."),
        ("A refund is due.", "A refund is due."),
        ("A invents a fee.", "A invents a fee. (A is the candidate, and B is the baseline.)"),
    ],
)
def test_a_judges_letters_become_names(reason, named):
    assert by_name(reason, "the candidate", "the baseline") == named


def test_progress_counts_replies_and_judges_calls_apart(tmp_path, server, regress, monkeypatch):
    seen = set()
    monkeypatch.setattr("regress_pipeline.replay.client.scheduler._TICK_SECONDS", 0)
    monkeypatch.setattr(
        PeriodicLines, "update", lambda _, done, total, what: seen.add((total, what.split(":")[0]))
    )
    contest(tmp_path, server, 3, lambda n: "tie", {"type": "llm-rubric", "value": "Kind."})
    server.answer = lambda call: '{"pass": true}' if call.model == "judge" else f"{call.model} {call.message}"

    regress("compare")

    assert {max(total for total, kind in seen if kind == what) for what in ("replies", "judge calls")} == {6}
