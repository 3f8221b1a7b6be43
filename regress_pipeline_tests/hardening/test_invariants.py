"""The gate's invariants through the real checks, rules and verdict. `gate/` has them for one claim alone."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline_tests.projects import write_config, write_lines

pytestmark = pytest.mark.slow

SAMPLES = 2
CHECKS = [{"type": "contains", "value": letter, "name": letter} for letter in "ab"]

replies = st.lists(st.sampled_from(["ab", "ab", "ab", "a", "b", ""]), min_size=SAMPLES, max_size=SAMPLES)
suites = st.lists(st.tuples(replies, replies), min_size=1, max_size=8)
policies = st.fixed_dictionaries(
    {"max_drop": st.sampled_from([0, 0.125, 0.5]), "min_ratio": st.sampled_from([0.5, 0.95, 1])}
)
some = settings(max_examples=12)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    def run(suite, policy, order=list):
        """Two cases that always pass keep a route from being hopeless, which is an error."""
        root, suite = tmp_path_factory.mktemp("project"), [(["ab"] * SAMPLES,) * 2] * 2 + suite
        routes = {name: {"checks": CHECKS} for name in "xy"}
        write_config(root, routes=routes, gate=policy | {"samples": SAMPLES})
        cases = [{"id": f"c{n}", "input": f"q{n}", "route": "xy"[n % 2]} for n in range(len(suite))]
        write_lines(root / "cases.jsonl", order(cases))
        for side, name in enumerate(("old", "new")):
            lines = [[{"id": f"c{n}", "output": text} for text in pair[side]] for n, pair in enumerate(suite)]
            write_lines(root / f"{name}.jsonl", [line for own in order(lines) for line in own])
        Inputs(root).build_golden()
        sampler = Run(Inputs(root)).own
        checked = asyncio.run(sampler.check(order(asyncio.run(sampler.first()))))
        return sampler.decide(order(checked))

    return run


@some
@given(suites, policies, st.randoms(use_true_random=True))
def test_the_order_of_cases_replies_and_results_changes_nothing(compared, suite, policy, random):
    def shuffled(rows):
        return random.sample(list(rows), len(rows))

    first, second = compared(suite, policy), compared(suite, policy, shuffled)

    assert (first.verdict, first.regressed_cases) == (second.verdict, second.regressed_cases)
    assert {(r.route, r.check): r for r in first.rates} == {(r.route, r.check): r for r in second.rates}


@some
@given(suites, policies)
def test_identical_results_pass_every_relative_rule(compared, suite, policy):
    diff = compared([(old, old) for old, _ in suite], policy)
    assert (diff.verdict, diff.regressed_cases) == ("pass", {})


@some
@given(suites, policies, st.sampled_from("ab"))
def test_one_more_failure_never_helps_the_candidate(compared, suite, policy, letter):
    (old, new), *rest = suite
    better = compared([(old, [new[0] + letter, *new[1:]]), *rest], policy)
    worse = compared([(old, [new[0].replace(letter, ""), *new[1:]]), *rest], policy)

    assert (better.verdict, worse.verdict) in [("pass", "pass"), ("pass", "fail"), ("fail", "fail")]
    rates = [sum(r.candidate for r in diff.rates if r.check == letter) for diff in (worse, better)]
    assert rates[0] < rates[1]
