"""What a route's replies are like. Read from the replies and the offered tools, never from the checks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.datasets.sampling.behaviours import MAX_LABELS
from regress_pipeline.grouping import grouped
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.workflows.audit.intact_replies import IntactReply, Place
from regress_pipeline.workflows.init.inference.evidence import words

_SENTENCE_WORDS = 6
_ENOUGH_PAIRS = 4


class Slot(Struct, dict=True):
    """The values seen in one place."""

    values: list[Any] = []
    listed: bool = False
    """Whether the tool's schema gives the values that it may have."""
    paired: int = 0
    differed: int = 0
    """With `paired`, on how many cases both the baseline and production filled it, and did so differently."""
    _shares: dict[str, float] = {}

    @cached_property
    def distinct(self) -> list[Any]:
        return list({repr(value): value for value in self.values}.values())

    @property
    def recurs(self) -> bool:
        return len(self.distinct) <= min(MAX_LABELS, len(self.values) // 2)

    @cached_property
    def is_free(self) -> bool:
        """Whether another value could be just as right."""
        if self.listed:
            return False
        texts = [value for value in self.values if isinstance(value, str)]
        if sum(map(words, texts)) > _SENTENCE_WORDS * len(self.values):
            return True
        if 2 * sum(_is_phrase(text) and text.endswith((".", "!", "?")) for text in texts) > len(self.values):
            return True  # Sentences, even stock ones.
        unsteady = self.paired >= _ENOUGH_PAIRS and 2 * self.differed > self.paired
        phrases = 2 * sum(map(_is_phrase, texts)) >= len(self.values)
        return (unsteady and phrases) if self.recurs else (unsteady or phrases)

    def share_with(self, sign: str) -> float:
        """The share of its values that match a pattern."""
        if sign not in self._shares:
            found = sum(isinstance(value, str) and bool(re.search(sign, value)) for value in self.values)
            self._shares[sign] = found / len(self.values)
        return self._shares[sign]

    @cached_property
    def longest(self) -> int:
        return max((len(value.split()) for value in self.values if isinstance(value, str)), default=0)


class RouteProfile:
    def __init__(
        self, originals: Sequence[IntactReply], route: RouteConfig, *, refereed: bool = False
    ) -> None:
        self.originals, self.route, self.refereed = originals, route, refereed
        self.slots: dict[Place, Slot] = defaultdict(Slot)
        self.calls: dict[str, list[ToolCall]] = defaultdict(list)
        """Every tool that the route offers or calls, with the calls that were seen."""
        described: set[str] = set()
        for original in originals:
            case, reply = original.case, original.reply
            for tool in case.offered(route):
                if tool.name not in described:
                    described.add(tool.name)
                    self.calls.setdefault(tool.name, [])
                    for keys in _enums(tool.parameters):
                        self.slots[Place(tool.name, keys)].listed = True
            for call in [*reply.tool_calls, *(case.expect.tools or [])]:
                self.calls[call.name].append(call)
            own = grouped((each.place, each.value) for each in original.values)
            logged = {} if original.source == "production" else original.expected
            for place, values in own.items():
                slot = self.slots[place]
                slot.values += values
                slot.paired += place in logged
                slot.differed += place in logged and logged[place] != values

    def free_text(self) -> list[str]:
        return sorted(str(place) for place, slot in self.slots.items() if place.keys and slot.is_free)


def _enums(schema: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(schema, dict):
        if "enum" in schema:
            yield keys
        yield from _enums(schema.get("items"), keys)
        if isinstance(properties := schema.get("properties"), dict):
            for key, inner in properties.items():
                yield from _enums(inner, (*keys, key))


def _is_phrase(text: str) -> bool:
    """Several words that are not a name, a date or an amount."""
    initials = [word[0] for word in text.split() if word[0].isalpha()]
    return len(initials) > 1 and not all(map(str.isupper, initials))
