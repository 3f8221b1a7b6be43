"""What production did, with a third of its turns held out to try each contract on."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case

FOR_A_TYPE = 3
FOR_A_LOOSE_CONTRACT = 6
FOR_A_TIGHT_CONTRACT = 20
"""The fewest turns that each needs, those held out included."""
NEARLY_ALL = 0.95
"""Production slips now and then too, and the sampler seeks out its slips."""


@dataclass(frozen=True)
class Sighting:
    value: Any
    turn: int
    held_out: bool
    context: str
    """All that the model had read, in lower case."""

    @property
    def copied(self) -> bool:
        return jsontext.as_text(self.value).casefold() in self.context


@dataclass(frozen=True)
class Evidence:
    sightings: Sequence[Sighting]

    @classmethod
    def of(cls, cases: Iterable[Case], values: Callable[[Case], Iterable[Any]]) -> "Evidence":
        """The values of one turn are held out together, so that a turn cannot vouch for itself."""
        turns = [(found, _context(case)) for case in cases if (found := list(values(case)))]
        held_out = set(random.Random(0).sample(range(len(turns)), len(turns) // 3))
        return cls(
            [
                Sighting(value, turn, turn in held_out, context)
                for turn, (found, context) in enumerate(turns)
                for value in found
            ]
        )

    @property
    def turns(self) -> int:
        return len({each.turn for each in self.sightings})

    @property
    def values(self) -> list[Any]:
        return [each.value for each in self.sightings]

    @property
    def studied(self) -> list[Any]:
        """The values that a contract may be inferred from."""
        return [each.value for each in self.sightings if not each.held_out]

    def only(self, *types: type) -> "Evidence":
        return Evidence([each for each in self.sightings if type(each.value) in types])

    def fields(self) -> dict[str, "Evidence"]:
        found: dict[str, list[Sighting]] = {}
        for each in self.only(dict).sightings:
            for key, value in each.value.items():
                found.setdefault(key, []).append(replace(each, value=value))
        return {key: Evidence(sightings) for key, sightings in found.items()}

    def items(self) -> "Evidence":
        return Evidence([replace(e, value=item) for e in self.only(list).sightings for item in e.value])

    def share(self, has: Callable[[Sighting], object]) -> float:
        return sum(bool(has(each)) for each in self.sightings) / max(len(self.sightings), 1)

    def trial(self, fits: Callable[[Any], object]) -> "Trial":
        outcomes = [(bool(fits(each.value)), each.held_out) for each in self.sightings]
        unseen = [fit for fit, held_out in outcomes if held_out]
        return Trial(sum(fit for fit, _ in outcomes), len(outcomes), sum(unseen), len(unseen))


@dataclass(frozen=True)
class Trial:
    fit: int
    total: int
    held_out_fit: int
    held_out: int

    def holds(self, share: float = NEARLY_ALL) -> bool:
        return self.fit >= share * self.total and self.held_out_fit >= share * self.held_out > 0

    def told(self, noun: str, nouns: str | None = None) -> str:
        held_out = f"{self.held_out_fit} of {self.held_out}" if self.held_out else "none"
        return f"{self.fit:,} of {plural(self.total, noun, nouns)} ({held_out} held out)"


def _context(case: Case) -> str:
    read = [case.system, case.input, *(message.content for message in case.history)]
    read += [call.result for call in case.expect.tools or []]
    return "\n".join(map(jsontext.as_text, read)).casefold()
