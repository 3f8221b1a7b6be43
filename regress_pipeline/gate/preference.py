"""Whether the candidate is behind in a judge's preferences.

Wins and losses vary across cases, not across samples of one, so the evidence is the win rate over cases. The
cases are judged a batch at a time, and the same function says when to stop and what was found.
"""

from typing import Literal

from msgspec import Struct

from regress_pipeline.gate.statistics import paired_interval, sign_test

DEFAULT_MAX_DROP = 0.1
"""Losses less wins, as a share of the cases. It is a win rate of 45%, with ties as half."""
_FEWEST_IN_A_BATCH, _MOST_BATCHES = 20, 10
_BEHIND, _BEHIND_EARLY = 0.004, 0.0001

Standing = Literal["behind", "not behind", "open"]


class PreferenceRule(Struct, frozen=True):
    max_drop: float = DEFAULT_MAX_DROP
    rows: int = 1
    """How many preferences gate the run. They share the chance of a false alarm."""

    def standing(
        self, wins: int, losses: int, judged: int, cases: int, conversations: tuple[int, int] | None = None
    ) -> Standing:
        """`open` means that more cases must be judged. Only a candidate that is behind ends that early.

        The test counts the `conversations` that were won and lost, where those are not the cases.
        """
        won, lost = conversations or (wins, losses)
        chance = sign_test(lost, won) * self.rows
        if judged >= cases:
            return "behind" if chance < _BEHIND and losses - wins > self.max_drop * judged else "not behind"
        is_clear = judged >= _FEWEST_IN_A_BATCH and chance < _BEHIND_EARLY
        return "behind" if is_clear and paired_interval(losses, wins, judged)[1] < -self.max_drop else "open"


def batch_size(cases: int) -> int:
    return max(_FEWEST_IN_A_BATCH, -(-cases // _MOST_BATCHES))
