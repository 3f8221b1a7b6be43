"""What the scrubber asks of a kind of personal data, and how its stand-ins are chosen by keyed hash."""

import hmac
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from regress_pipeline.errors import RegressError
from regress_pipeline.privacy.passage import Passage, Pattern

_ATTEMPTS = 30_000
"""Enough for the user's own patterns, of whose candidates one in a thousand has the checksum."""


class Mention(NamedTuple):
    """A span of a passage's text, and the value that it spells, in its kind's standard form."""

    start: int
    end: int
    value: str


class Kind(ABC):
    """A kind says which of its `candidates` are personal, or else has its own `detect` and `find_again`."""

    name: str
    needs_digits = False
    """Every value has one, so other texts need no search."""
    stand_in_form: Pattern

    def candidates(self, passage: Passage) -> Iterable[Mention]:
        """All that has the form of a value."""
        return ()

    def is_personal(self, mention: Mention, passage: Passage) -> bool:
        return True

    def detect(self, passage: Passage) -> Iterable[Mention]:
        """The mentions that this passage gives reason enough to call personal."""
        return [mention for mention in self.candidates(passage) if self.is_personal(mention, passage)]

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterable[Mention]:
        """The mentions of values that were detected anywhere in the row."""
        return [mention for mention in self.candidates(passage) if mention.value in aliases]

    @abstractmethod
    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        """A value that belongs to nobody, in the standard form, chosen by the large number `draw`.

        Each `attempt` follows one that was taken, so a kind with few stand-ins widens its choice in time.
        """

    def stand_ins(self, value: str, draws: Iterator[int]) -> Iterator[str]:
        """In order of preference. The first that is still free in the row is taken."""
        return (self.stand_in(value, draw, attempt) for attempt, draw in enumerate(draws))

    def is_stand_in(self, value: str) -> bool:
        """Whether `stand_in` could have made this value. A scan for leaks has nothing else to go by."""
        return bool(self.stand_in_form.fullmatch(value))

    def aliases(self, values: Iterable[str]) -> dict[str, str]:
        """Every form that a row's values may take, each with the value that it stands for."""
        return {value: value for value in values}

    def spell(self, stand_in: str, original: str) -> str:
        """The stand-in, written as the original was. It must need no escaping in JSON."""
        return stand_in


def occurrences(text: str, values: Iterable[str]) -> Iterator[Mention]:
    """Where the values stand in a text, other than inside a longer word or number. Longer ones come first."""
    for value in sorted(values, key=lambda value: (-len(value), value)):
        start = text.find(value)
        while start >= 0:
            end = start + len(value)
            if not (_joined(text[start - 1 : start], value[0]) or _joined(text[end : end + 1], value[-1])):
                yield Mention(start, end, value)
            start = text.find(value, start + 1)


def _joined(outer: str, inner: str) -> bool:
    return outer.isascii() and outer.isalnum() and inner.isalnum()


def choose_stand_ins(key: bytes, kind: Kind, aliases: Mapping[str, str], taken: set[str]) -> dict[str, str]:
    """A stand-in for each value, that is not `taken` and no form of an original. It adds both to `taken`.

    Short of such a clash it depends on the key and the value alone, so rows agree with each other.
    """
    taken.update(aliases)
    chosen = {}
    for value in sorted(set(aliases.values())):
        for stand_in in kind.stand_ins(value, _draws(key, kind, value)):
            forms = kind.aliases([stand_in])
            if taken.isdisjoint(forms):
                taken.update(forms)
                chosen[value] = stand_in
                break
        else:
            raise RegressError(
                f"A logged turn holds more different {kind.name} values than there are stand-ins "
                f"(about {len(chosen):,}). Shorten or remove that turn."
            )
    return chosen


def _draws(key: bytes, kind: Kind, value: str) -> Iterator[int]:
    for attempt in range(_ATTEMPTS):
        message = f"stand-in\0{kind.name}\0{attempt}\0{value}".encode(errors="surrogatepass")
        yield int.from_bytes(hmac.digest(key, message, "sha256"))


def laid_out_like(stand_in: str, original: str) -> str:
    """The original with its letters and digits exchanged for those of the stand-in, which may have more."""
    supply = iter(stand_in.lower() if original.islower() else stand_in)
    return "".join(next(supply, "") if each.isalnum() else each for each in original) + "".join(supply)


def cased_like(stand_in: str, original: str) -> str:
    return stand_in if original.islower() else stand_in.upper() if original.isupper() else stand_in.title()
