"""The two models' replies to one case, as a judge or a person compared them."""

import re
from typing import Literal, Self

from pydantic import BaseModel

from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Side
from regress_pipeline.model.rulings import PersonsRuling, PersonsRulings, RulingKind, pair_key

PairResult = Literal["win", "tie", "loss"]
"""For the candidate."""

_AS_RULED: dict[str, PairResult] = {"better": "win", "worse": "loss"}
_REVERSED: dict[str, PairResult] = {"better": "loss", "worse": "win"}


def by_name(reason: str, a: str, b: str) -> str:
    """A judge's reason with names for the replies that it knew by letter. A bare letter may be a word."""

    def name(found: re.Match[str]) -> str:
        whose = a if found[2] == "A" else b
        return whose.capitalize() if re.search(r"(^|[.!?] )$", reason[: found.start()]) else whose

    named = re.sub(r"\b(?i:(reply|response|assistant|answer))[ _]([AB])\b", name, reason)
    has_letter = re.search(r"\bB\b|\bA(?:['’]s| [a-z]+(?:s|ly|ed (?:an?|the)))\b|[a-z,] A\b", named)
    return f"{named} (A is {a}, and B is {b}.)" if has_letter else named


class JudgedPair(BaseModel, defer_build=True):
    """As the `pair` column of check results holds it."""

    key: str
    reversed_key: str
    """With the sides swapped, as they are once the candidate has been promoted."""
    longer: Side | None
    orders: list[PairResult] | None = None
    """What the judge said in each order. Empty if it had no need to be asked, and None if it was not."""
    ruling: RulingKind | None = None
    """The referee's, on whether either reply is at fault."""

    @classmethod
    def of(cls, case: Case, new: str, old: str) -> Self:
        """From the candidate's reply and the baseline's, as a judge is shown them."""
        longer: Side | None = (
            None if len(new) == len(old) else "candidate" if len(new) > len(old) else "baseline"
        )
        return cls(key=pair_key(case, new, old), reversed_key=pair_key(case, old, new), longer=longer)

    @property
    def judges_result(self) -> PairResult | None:
        if self.orders is None:
            return None
        return self.orders[0] if len(set(self.orders)) == 1 else "tie"

    def persons_result(self, people: PersonsRulings) -> tuple[PairResult, PersonsRuling] | None:
        given = [
            (words.get(ruling.ruling, "tie"), ruling)
            for key, words in ((self.key, _AS_RULED), (self.reversed_key, _REVERSED))
            if (ruling := people.by_answer.get(key))
        ]
        return max(given, key=lambda found: found[1].time, default=None)

    def result(self, people: PersonsRulings) -> PairResult | None:
        ruled = self.persons_result(people)
        return ruled[0] if ruled else self.judges_result
