"""What the scrubber asks of a kind of personal data."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from regress_pipeline.privacy.passage import Passage


class Mention(NamedTuple):
    """A span of a passage's text, and the value that it spells, in its kind's standard form."""

    start: int
    end: int
    value: str


class Kind(Protocol):
    name: str

    def detect(self, passage: Passage) -> Iterable[Mention]:
        """The mentions that this passage gives reason enough to call personal."""

    def aliases(self, values: Iterable[str]) -> dict[str, str]:
        """Every form that a record's values may take, each with the value that it stands for."""

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterable[Mention]:
        """The mentions of values that were detected anywhere in the record."""

    def stand_in(self, value: str, draw: int) -> str:
        """A value that belongs to nobody, in the standard form, chosen by the large number `draw`."""

    def spell(self, stand_in: str, original: str) -> str:
        """The stand-in, written as the original was. It must need no escaping in JSON."""
