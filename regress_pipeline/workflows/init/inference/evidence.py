"""The values that production gave, and whether each has one right answer.

A third of the turns is held out, to test each inferred contract on.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.datasets.sampling.behaviours import MAX_LABELS
from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case, Expect

FOR_A_TYPE = 3
FOR_A_LOOSE_CONTRACT = 6
FOR_A_TIGHT_CONTRACT = 20
"""The fewest turns from which each is inferred, including those held out."""
NEARLY_ALL = 0.95
"""Less than 1, because production makes mistakes too, and the sampler favours unusual turns."""

Role = Literal["exact", "prose", "generated", "estimate"]
FieldPath = tuple[str, ...]

_TYPES = {dict: "object", list: "array", str: "string", int: "number", float: "number", bool: "boolean"}
_LABEL_WORDS = 4
_QUOTED_WORDS = 5
"""A model that copies more than this could as well have copied a word less."""
_WIDEST_SCALE = 10
_MOST = 0.8
_SOME = 0.2
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_TIME = re.compile(r"[\d\s:/.,+-]+(?:[ap]m|Z|UTC)?", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*[a-f])[0-9a-f-]{16,}\Z|\d\d:\d\d:(?!00|59)\d\d", re.IGNORECASE)


class Observation(Struct, frozen=True):
    value: Any
    turn: int
    held_out: bool
    context: str
    """All that the model had read, in lower case."""

    @property
    def copied(self) -> bool:
        return jsontext.as_text(self.value).casefold() in self.context


class Evidence(Struct, frozen=True):
    """The values seen at one place, such as a field or an argument."""

    observations: Sequence[Observation]

    @classmethod
    def of(cls, cases: Iterable[Case], values: Callable[[Case], Iterable[Any]]) -> "Evidence":
        """Collects values from cases. Those of one turn are related, and so are held out together."""
        turns = [(found, _context(case)) for case in cases if (found := list(values(case)))]
        held_out = set(random.Random(0).sample(range(len(turns)), len(turns) // 3))
        return cls(
            [
                Observation(value, turn, turn in held_out, context)
                for turn, (found, context) in enumerate(turns)
                for value in found
            ]
        )

    @property
    def turns(self) -> int:
        return len({each.turn for each in self.observations})

    @property
    def values(self) -> list[Any]:
        return [each.value for each in self.observations]

    @property
    def not_held_out(self) -> list[Any]:
        """The values that a contract may be inferred from."""
        return [each.value for each in self.observations if not each.held_out]

    def only(self, *types: type) -> "Evidence":
        return Evidence([each for each in self.observations if type(each.value) in types])

    def fields(self) -> dict[str, "Evidence"]:
        objects = self.only(dict).observations
        found = grouped((key, replace(e, value=value)) for e in objects for key, value in e.value.items())
        return {key: Evidence(observations) for key, observations in found.items()}

    def items(self) -> "Evidence":
        return Evidence([replace(e, value=item) for e in self.only(list).observations for item in e.value])

    def share(self, has: Callable[[Observation], object]) -> float:
        return sum(bool(has(each)) for each in self.observations) / max(len(self.observations), 1)

    def fit(self, fits: Callable[[Any], object]) -> "Fit":
        outcomes = [(bool(fits(each.value)), each.held_out) for each in self.observations]
        unseen = [fit for fit, held_out in outcomes if held_out]
        return Fit(sum(fit for fit, _ in outcomes), len(outcomes), sum(unseen), len(unseen))


class Fit(Struct, frozen=True):
    """How many values satisfy a contract, of all and of those held out."""

    matched: int
    total: int
    held_out_matched: int
    held_out: int

    def holds(self, share: float = NEARLY_ALL) -> bool:
        return self.matched >= share * self.total and self.held_out_matched >= share * self.held_out > 0

    def describe(self, noun: str, nouns: str | None = None) -> str:
        held_out = f"{self.held_out_matched} of {self.held_out}" if self.held_out else "none"
        return f"{self.matched:,} of {plural(self.total, noun, nouns)} ({held_out} held out)"


def turns_of(cases: Iterable[Case]) -> list[Case]:
    """The cases, with each whole conversation as its turns. Those come without the turns before them."""
    turns = []
    for case in cases:
        own = [
            {"input": t.input, "expect": Expect(tools=t.tools, output=t.output)} for t in case.logged_turns
        ]
        turns += [case.model_copy(update=turn | {"logged_turns": []}) for turn in own] or [case]
    return turns


def _context(case: Case) -> str:
    read = [case.system, case.input, *(message.content for message in case.history)]
    read += [call.result for call in case.expect.tools or []]
    return "\n".join(map(jsontext.as_text, read)).casefold()


def type_name(value: Any) -> str:
    return _TYPES.get(type(value), "null")


def is_unspaced(text: str) -> bool:
    """In a script, such as Chinese or Thai, that puts no space between words."""
    return len(_UNSPACED.findall(text)) > len(text.split())


def words(text: str) -> int:
    return max(len(text.split()), len(_UNSPACED.findall(text)) // 2)


def are_labels(texts: Sequence[str]) -> bool:
    """Few short values, which recur."""
    counts = Counter(texts)
    recurring = sum(count for text, count in counts.items() if count > 1 and words(text) <= _LABEL_WORDS)
    return len(counts) <= MAX_LABELS and recurring >= _MOST * len(texts) > 0


def role_of(evidence: Evidence) -> Role:
    """What kind of value it is. Only an `exact` one has one right answer, to compare with production's."""
    if (texts := evidence.only(str)).observations:
        if are_labels([text for text in texts.values if text]):
            return "exact"
        if texts.share(_is_worded) >= _SOME:
            return "prose"
        made_up = texts.share(lambda each: _RANDOM.search(each.value) and not each.copied)
        return "generated" if made_up >= _MOST else "exact"
    if (numbers := evidence.only(int, float)).observations:
        values = numbers.values
        on_a_scale = all(type(v) is int for v in values) and max(values) - min(values) <= _WIDEST_SCALE
        return "exact" if on_a_scale or numbers.share(_is_quoted_number) >= _MOST else "estimate"
    return "exact"


def leaves(
    evidence: Evidence, fields: Callable[[Evidence], dict[str, Evidence]] = Evidence.fields
) -> Iterator[tuple[FieldPath, Evidence]]:
    """The plain values under each path of `fields`. A list's items have the list's path."""
    if (plain := evidence.only(str, int, float, bool)).observations:
        yield (), plain
    if (items := evidence.items()).observations:
        yield from leaves(items, fields)
    for key, inner in fields(evidence).items():
        yield from (((key, *path), found) for path, found in leaves(inner, fields))


def _is_worded(each: Observation) -> bool:
    """Several words of the model's own choosing. A place or a name that it was given is not."""
    count = words(each.value)
    return count > 1 and not _TIME.fullmatch(each.value) and (count > _QUOTED_WORDS or not each.copied)


def _is_quoted_number(each: Observation) -> bool:
    digits = re.escape(str(each.value).removesuffix(".0").lstrip("-"))
    readings = (each.context.replace(",", ""), each.context.replace(",", "."))
    return any(re.search(rf"(?<![\d.]){digits}0*(?!\d)", text) for text in readings)
