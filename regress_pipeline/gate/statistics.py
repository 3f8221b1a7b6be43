"""Exact tests and score intervals, written out because importing SciPy would cost every run two seconds."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from math import comb, erfc, exp, lgamma, log, sqrt

Z = 1.959963984540054
"""For 95% intervals."""

_MOST_EXACT_CASES = 300

Table = tuple[int, int, int, int]
"""One case: the baseline's passes and samples, then the candidate's."""


def sign_test(down: int, up: int) -> float:
    """The chance that at least `down` of these flips go down, if either way is as likely."""
    flips = down + up
    ways, term = 0, 1
    for fewer in range(up + 1):
        ways, term = ways + term, term * (flips - fewer) // (fewer + 1)
    return float(ways / 2**flips)


def stratified_test(tables: Iterable[Table]) -> float:
    """The chance of so many passes for the baseline, if the models are alike on each case.

    It is exact: a convolution of hypergeometric distributions. Past 300 cases that carry information, where
    that grows slow, the normal approximation is as good.
    """
    telling = [(a, m, b, n) for a, m, b, n in tables if m and n and 0 < a + b < m + n]
    observed = sum(a for a, _, _, _ in telling)
    if len(telling) > _MOST_EXACT_CASES:
        mean = sum(m * (a + b) / (m + n) for a, m, b, n in telling)
        variance = sum(
            m * n * (a + b) * (m + n - a - b) / ((m + n) ** 2 * (m + n - 1)) for a, m, b, n in telling
        )
        return erfc((observed - 0.5 - mean) / sqrt(2 * variance)) / 2
    total = [1.0]
    for a, m, b, n in telling:
        grown = [0.0] * (len(total) + m)
        for count, chance in _hypergeometric(a + b, m, n):
            for so_far, before in enumerate(total, start=count):
                grown[so_far] += before * chance
        total = grown
    return min(1.0, sum(total[observed:]))


@cache
def _hypergeometric(passes: int, m: int, n: int) -> list[tuple[int, float]]:
    counts = range(max(0, passes - n), min(m, passes) + 1)
    return [(count, comb(m, count) * comb(n, passes - count) / comb(m + n, passes)) for count in counts]


def most_by_chance(rate: float, n: int, chance: float) -> int:
    """The count among `n` cases that events of this rate exceed with no more than that chance."""
    below = 0.0
    for count in range(n):
        ways = lgamma(n + 1) - lgamma(count + 1) - lgamma(n - count + 1)
        below += exp(ways + count * log(rate) + (n - count) * log(1 - rate))
        if below >= 1 - chance:
            return count
    return n


def wilson(rate: float, n: int) -> tuple[float, float]:
    centre, spread = rate + Z * Z / (2 * n), Z * sqrt(rate * (1 - rate) / n + Z * Z / (4 * n * n))
    low, high = ((centre + sign * spread) / (1 + Z * Z / n) for sign in (-1, 1))
    return (0.0 if rate == 0 else low, 1.0 if rate == 1 else high)


def paired_interval(lost: float, gained: float, n: int) -> tuple[float, float]:
    """Tango's score interval on candidate minus baseline. It keeps a fair width when no case changed.

    `lost` and `gained` are summed over cases. A case with several samples adds a fraction, which errs wide.
    """
    return -_highest(gained, lost, n), _highest(lost, gained, n)


def _highest(lost: float, gained: float, n: int) -> float:
    low, high = (gained - lost) / n, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        # The likeliest share of lost cases, given that the difference is `middle`.
        b, c = (2 * n - gained + lost) * middle - gained - lost, -lost * middle * (1 - middle)
        share = (sqrt(max(0.0, b * b - 8 * n * c)) - b) / (4 * n)
        variance = max(0.0, n * (2 * share + middle * (1 - middle)))
        low, high = (middle, high) if n * middle - (gained - lost) <= Z * sqrt(variance) else (low, middle)
    return high


def cases_to_prove(lost: float, gained: float, n: int, max_drop: float) -> int | None:
    """How many more cases like these would rule out a drop beyond `max_drop`; None if no number would."""

    def proves(size: int) -> bool:
        return paired_interval(lost * size / n, gained * size / n, size)[0] >= -max_drop

    sizes = range(n, 1_000_000)
    more = bisect_left(sizes, True, key=proves)
    return more if more < len(sizes) else None
