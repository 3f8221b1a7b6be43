import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.gate import LoggedWorld, Scenario, World, shipped
from regress_pipeline.gate.decision import Claim, decide
from regress_pipeline.gate.evidence import Pair, Row

samples = st.lists(st.booleans(), min_size=14, max_size=14)
outcomes = st.lists(st.tuples(samples, samples), min_size=1, max_size=8)


def finding(cases, fixed=False):
    pairs = {
        str(n): Pair(dict(enumerate(before)), dict(enumerate(after)))
        for n, (before, after) in enumerate(cases)
    }
    claim = Claim(Row("route", "check", False, pairs), Fraction(1, 50))
    return decide([claim], pairs if fixed else (), lambda draw: True, {}).findings[claim]


@given(outcomes, st.booleans())
def test_identical_results_never_fail(cases, fixed):
    assert finding([(before, before) for before, _ in cases], fixed) == "cleared"


@given(outcomes, st.booleans())
def test_the_order_of_cases_changes_nothing(cases, fixed):
    assert finding(cases, fixed) == finding(random.Random(0).sample(cases, len(cases)), fixed)


@given(outcomes, st.integers(0, 13))
def test_on_fixed_samples_one_more_failure_never_helps(cases, sample):
    before, after = cases[0]
    worse = [(before, [passed and n != sample for n, passed in enumerate(after)]), *cases[1:]]
    assert finding(cases, fixed=True) == "cleared" or finding(worse, fixed=True) == "threshold"


def test_a_flip_that_fresh_samples_do_not_repeat_is_noise():
    steady = ([True] * 14, [True] * 14)
    assert finding([([True] * 14, [False] + [True] * 13), steady]) == "cleared"
    assert finding([([True] * 14, [False] * 14), steady]) == "confirmed"


@pytest.mark.parametrize(
    ("scenario", "fewest", "most"),
    [
        (Scenario("same"), 0, 1),
        (Scenario("broken", broken=3), 26, 30),
        (Scenario("same, critical", critical=5), 0, 1),
        (Scenario("one critical halved", critical=5, halved=1), 27, 30),
        (Scenario("diffuse", scale=0.9), 27, 30),
    ],
)
@pytest.mark.parametrize("record", [0, 6])
def test_a_short_calibration(scenario, fewest, most, record):
    assert fewest <= sum(shipped(World(scenario, seed, record))[0] for seed in range(30)) <= most


@pytest.mark.parametrize(
    ("scenario", "fewest", "most"), [(Scenario("same"), 0, 0), (Scenario("broken", broken=4), 10, 10)]
)
@pytest.mark.parametrize("compares", [False, True])
def test_a_short_calibration_against_the_log(scenario, fewest, most, compares):
    worlds = (LoggedWorld(scenario, seed, compares=compares) for seed in range(10))
    assert fewest <= sum(shipped(world)[0] for world in worlds) <= most
