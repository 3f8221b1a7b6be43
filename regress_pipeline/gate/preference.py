"""Whether the candidate is behind in a judge's preferences.

Wins and losses vary across cases, not across samples of one, so the evidence is the win rate over cases. The
cases are judged a batch at a time, and the same function says when to stop and what was found.
"""

from dataclasses import dataclass
from math import sqrt
from typing import Literal

from regress_pipeline.gate.statistics import paired_interval, sign_test

DEFAULT_MAX_DROP = 0.1
"""Losses less wins, as a share of the cases. It is a win rate of 45%, with ties as half."""
_FEWEST_IN_A_BATCH, _MOST_BATCHES = 20, 10
_BEHIND, _BEHIND_EARLY = 0.004, 0.0001
_OUT_OF_REACH = 3
"""Standard errors by which the remaining cases would have to do worse, for the candidate to end up behind."""
_FINAL_Z = 2.65

Standing = Literal["behind", "not behind", "open"]


@dataclass(frozen=True)
class PreferenceRule:
    max_drop: float = DEFAULT_MAX_DROP
    prove: bool = False
    rows: int = 1
    """How many preferences gate the run. They share the chance of a false alarm."""

    def standing(self, wins: int, losses: int, judged: int, cases: int) -> Standing:
        """`open` means that more cases must be judged."""
        lag, chance = losses - wins, sign_test(losses, wins) * self.rows
        if judged >= cases:
            return "behind" if chance < _BEHIND and lag > self.max_drop * judged else "not behind"
        if judged < _FEWEST_IN_A_BATCH:
            return "open"
        low, high = paired_interval(losses, wins, judged)
        if chance < _BEHIND_EARLY and high < -self.max_drop:
            return "behind"
        if self.prove and low < -self.max_drop:
            return "open"
        # With a win and a loss added, so that a run of ties is not taken for certainty.
        variance, left = (wins + losses + 2) / (judged + 2), cases - judged
        failing_lag = max(self.max_drop * cases, _FINAL_Z * sqrt(variance * cases))
        needed = (failing_lag - lag) / left - lag / judged
        return "not behind" if needed > _OUT_OF_REACH * sqrt(variance * (1 / judged + 1 / left)) else "open"


def batch_size(cases: int) -> int:
    return max(_FEWEST_IN_A_BATCH, -(-cases // _MOST_BATCHES))
