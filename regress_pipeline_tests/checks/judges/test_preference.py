"""`pairwise` gated on its win rate, and what judges are shown."""

import json
import random

import pytest

from benchmarks.preference import judged
from regress_pipeline.gate.preference import PreferenceRule
from regress_pipeline_tests.checks.judges.hearing import blocks, passes
from regress_pipeline_tests.loopback import Fail, Say
from regress_pipeline_tests.projects import live_project, numbered_cases, stored_diff

PAIRWISE = {"type": "pairwise", "advisory": False}


def contest(root, server, cases, winner, check=PAIRWISE, fault="incomplete", lengths=(1, 1), **config):
    """`winner` gives `old`, `new`, `tie` or `first` for a case's number."""

    def answer(call):
        if call.model != "judge":
            return f"{call.model} " * lengths[call.model == "new"]
        shown = blocks(call)
        best = winner(int(shown["input"][1:]))
        letter = {"tie": "tie", "first": "A"}.get(best) or ("A" if best in shown["reply_A"] else "B")
        return json.dumps({"reason": f"On {shown['input']}.", "winner": letter, "fault": fault})

    server.answer = answer
    judges = {"default": server.entry("chat", "judge", max_retries=0)}
    live_project(root, server, cases, routes={"default": {"checks": [check]}}, judges=judges, **config)


def judge_calls(server):
    return sum(call.model == "judge" for call in server.calls)


def test_an_even_pair_passes_on_one_sample_a_side(tmp_path, server, regress):
    contest(tmp_path, server, 16, lambda n: ["old", "new", "tie", "first"][n % 4])

    done = regress("compare", "--json")

    (found,) = done.diff["preferences"]
    assert (done.code, len(server.calls)) == (0, 4 * 16)
    assert [found[key] for key in ("wins", "ties", "losses", "order_mattered", "win_rate")] == [
        4,
        8,
        4,
        4,
        0.5,
    ]
    for name in ("report.md", "report.html", "junit.xml"):
        assert "won 4, tied 8 and lost 4" in (tmp_path / "data/reports/v1/new" / name).read_text()


def test_a_hopeless_candidate_fails_after_one_batch_and_its_losses_are_grouped(tmp_path, server, regress):
    contest(tmp_path, server, 45, lambda n: "old", lengths=(9, 1))

    done = regress("compare")

    said = " ".join(done.out.split())
    assert (done.code, judge_calls(server)) == (1, 40)
    assert "the judge found it incomplete" in said and "Length alone could explain" in said
    assert json.loads(regress("plan", "--json").out)["judges"][0]["to_buy"] == 0
    assert (regress("gate").code, regress("compare").code, judge_calls(server)) == (1, 1, 40)


@pytest.mark.parametrize(
    ("check", "gate", "code"),
    [
        (PAIRWISE, {}, 1),
        (PAIRWISE | {"gate": {"max_drop": 0.9}}, {}, 0),
        (PAIRWISE | {"gate": {"max_drop": 0.9}}, {"prove": True, "max_drop": 0.5}, 3),
        ({"type": "pairwise"}, {}, 2),
    ],
    ids=["behind", "within its margin", "unproven", "advisory, so nothing gates"],
)
def test_the_margin_and_prove(tmp_path, server, regress, check, gate, code):
    contest(tmp_path, server, 16, lambda n: "old" if n < 13 else "tie", check, fault=None, gate=gate)

    assert regress("compare").code == code


def test_a_judge_that_is_down_is_an_error(tmp_path, server, regress):
    contest(tmp_path, server, 3, lambda n: "tie")
    server.answer = lambda call: Fail(500) if call.model == "judge" else call.model

    assert regress("compare").code == 2


def test_a_persons_ruling_replaces_the_judges_also_once_the_sides_are_swapped(tmp_path, server, regress):
    contest(tmp_path, server, 10, lambda n: "old")
    assert regress("compare").code == 1

    regress("review", "c0", "c1", "c2", "--as", "better")
    regress("review", "c3", "--as", "worse")
    done = regress("gate")

    assert (done.code, "People agreed with the judge on 1 of 4 pairs." in " ".join(done.out.split())) == (
        0,
        True,
    )
    assert list(stored_diff(tmp_path)["fixed_cases"]) == ["c0", "c1", "c2"]
    contest(tmp_path, server, 10, lambda n: "old", baseline="new", candidate="old")
    assert list(regress("compare", "--json").diff["regressed_cases"]) == ["c0", "c1", "c2"]


@pytest.mark.parametrize(("share_lost", "fewest", "most"), [(0.5, 0, 2), (0.77, 180, 200)])
def test_a_short_calibration(share_lost, fewest, most):
    draws = (random.Random(seed).choices([-1, 1], [share_lost, 1 - share_lost], k=100) for seed in range(200))
    assert fewest <= sum(judged(scores, PreferenceRule())[0] for scores in draws) <= most


@pytest.mark.parametrize(
    "check",
    [
        {"type": "llm-rubric", "value": "Invents nothing."},
        {"type": "g-eval", "evaluation_steps": "Read."},
        PAIRWISE,
    ],
)
def test_a_judge_sees_what_the_model_saw(tmp_path, server, regress, check):
    def answer(call):
        if call.model == "judge":
            return '{"reason": "Fine.", "pass": true, "score": 10, "winner": "tie"}'
        return call.model if call.results else Say(calls=[("find", {})])

    server.answer = answer
    logged = {"tools": [{"name": "find", "args": {}, "result": "It left on Monday."}]}
    cases = numbered_cases(
        1, expect=logged, retrieval_context=["We ship daily."], history=[{"role": "user", "content": "Hi."}]
    )
    route = {"system": "Be exact.", "tools": [{"name": "find"}], "checks": [check]}
    live_project(
        tmp_path, server, cases, routes={"default": route}, judges={"default": server.entry("chat", "judge")}
    )

    assert regress("compare").code == 0

    shown = blocks(next(call for call in server.calls if call.model == "judge"))
    wanted = {
        "system_prompt": "Be exact.",
        "retrieval_context": "ship daily",
        "tool_results": "Monday",
        "earlier_messages": "Hi.",
    }
    assert [name for name, text in wanted.items() if text not in shown.get(name, "")] == []


def test_a_fraction_on_a_scale_of_ten_is_asked_for_once_more(tmp_path, server):
    scores = iter([0.9, 9, 0.9, 0.9])
    server.answer = lambda call: json.dumps({"score": next(scores)})
    judges, check = (
        {"default": server.entry("chat", "judge")},
        {"type": "g-eval", "evaluation_steps": "Read."},
    )

    assert [*passes(tmp_path, judges, check, ["one"]), *passes(tmp_path, judges, check, ["two"])] == [
        True,
        None,
    ]
