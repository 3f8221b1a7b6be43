"""Adding a check never turns red into green."""

import random

import pytest

from regress_pipeline.config.policy import GateConfig
from regress_pipeline.config.schema import Config
from regress_pipeline.gate.decision import decide
from regress_pipeline.gate.evidence import Pair, Row
from regress_pipeline.gate.rules import rules_for
from regress_pipeline_tests.projects import recorded_project

RIGHT = {"type": "contains", "value": "yes"}
SIGNED = {"type": "regex", "value": "signed"}
LOOSE = {"max_drop": 0.5}


@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [
        pytest.param(["yes"] * 10 + ["yes, signed"] * 90, ["no"] * 10 + ["yes, signed"] * 90, id="hides"),
        pytest.param(["yes, signed"] * 10 + ["yes"] * 90, ["no"] * 10 + ["yes, signed"] * 90, id="makes up"),
    ],
)
def test_a_check_that_the_baseline_fails_does_not_loosen_min_ratio(tmp_path, regress, baseline, candidate):
    for checks in ([RIGHT], [RIGHT, SIGNED]):
        recorded_project(tmp_path, baseline, candidate, routes={"default": {"checks": checks}}, gate=LOOSE)
        done = regress("compare", "--json")
        assert (done.code, done.diff["min_ratio"]["passed"]) == (1, False)

    assert done.diff["min_ratio"]["hidden_by"] == ["regex on default"]
    assert "every check but regex on default fell below min_ratio 0.95" in done.diff["reasons"][0]


def is_red(rows, max_drop):
    config = Config.model_construct(routes={}, gate=GateConfig(max_drop=max_drop, min_ratio=0.9))
    cases = {case for row in rows for case in row.cases}
    claims = rules_for(config, [], rows, cases).claims
    return set(decide(claims, cases, lambda _: True, {}).findings.values()) != {"cleared"}


def random_row(draw, route, check):
    fails, changes = draw.choice([0, 0.1, 0.5, 1]), draw.choice([0, 0.05, 0.2])
    before = {f"{route}{number}": draw.random() >= fails for number in range(20)}
    pairs = {case: Pair({0: was}, {0: was != (draw.random() < changes)}) for case, was in before.items()}
    return Row(route, check, False, pairs)


def test_no_sequence_of_added_checks_turns_red_into_green():
    turned_red = 0
    for seed in range(300):
        draw = random.Random(seed)
        rows, max_drop = [random_row(draw, route, "first") for route in "ab"], draw.choice([0.1, 1])
        verdicts = []
        for number in range(6):
            verdicts.append(is_red(rows, max_drop))
            rows.append(random_row(draw, draw.choice("ab"), f"added {number}"))
        assert verdicts == sorted(verdicts), seed
        turned_red += len(set(verdicts)) > 1
    assert turned_red > 50
