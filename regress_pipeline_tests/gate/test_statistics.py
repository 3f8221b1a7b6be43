"""The closed forms, against SciPy."""

import random

import numpy as np
import pytest
from scipy import optimize, stats

from regress_pipeline.gate.statistics import (
    Z,
    cases_to_prove,
    paired_interval,
    sign_test,
    stratified_test,
    wilson,
)


@pytest.mark.parametrize(("passed", "n"), [(0, 1), (1, 1), (8, 9), (150, 300), (2999, 3000)])
def test_wilson_and_the_sign_test(passed, n):
    binomial = stats.binomtest(passed, n)
    assert wilson(passed / n, n) == pytest.approx(tuple(binomial.proportion_ci(method="wilson")))
    assert sign_test(passed, n - passed) == pytest.approx(stats.binom.sf(passed - 1, n, 0.5))


def test_one_case_is_fishers_exact_test():
    fisher = stats.fisher_exact([[4, 1], [1, 7]], alternative="greater").pvalue
    assert stratified_test([(4, 5, 1, 8), (5, 5, 8, 8), (0, 0, 3, 5)]) == pytest.approx(fisher)


@pytest.mark.parametrize(("cases", "tolerance"), [(20, 1e-9), (500, 0.02)])
def test_many_cases_are_a_convolution_of_hypergeometrics(cases, tolerance):
    dice = random.Random(1)
    tables = [(dice.randint(1, 4), 5, dice.randint(1, 4), 5) for _ in range(cases)]
    total = np.ones(1)
    for a, m, b, n in tables:
        total = np.convolve(total, stats.hypergeom.pmf(range(m + 1), m + n, a + b, m))

    assert stratified_test(tables) == pytest.approx(total[sum(t[0] for t in tables) :].sum(), rel=tolerance)


@pytest.mark.parametrize(("lost", "gained", "n"), [(0, 0, 100), (5, 0, 100), (3, 9, 30), (2.5, 0.4, 20)])
def test_the_paired_interval_ends_where_the_score_test_rejects(lost, gained, n):
    def score(difference):
        def misfit(share):
            cells = [share, share + difference, 1 - 2 * share - difference]
            return -np.dot([lost, gained, n - lost - gained], np.log(cells))

        bounds = (max(0, -difference) + 1e-12, (1 - difference) / 2 - 1e-12)
        share = optimize.minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-12}).x
        return (gained - lost - n * difference) / np.sqrt(n * (2 * share + difference * (1 - difference)))

    assert [score(end) for end in paired_interval(lost, gained, n)] == pytest.approx([Z, -Z], rel=1e-4)


def test_cases_to_prove_is_the_fewest_that_would():
    assert cases_to_prove(0, 0, 100, 0.02) == 89
    assert cases_to_prove(3, 0, 100, 0.02) is None
