"""Scrubbing a record in two passes: detect everywhere, then replace everywhere.

A number that only the input calls a phone is thereby replaced in a tool's arguments too.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regress_pipeline.config.pii import PiiConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.privacy.kinds.base import Kind, Mention
from regress_pipeline.privacy.kinds.cards import Cards
from regress_pipeline.privacy.kinds.emails import Emails
from regress_pipeline.privacy.kinds.phones import Phones
from regress_pipeline.privacy.passage import Passage
from regress_pipeline.privacy.stand_ins import choose_stand_ins
from regress_pipeline.privacy.walk import rewrite_texts

Finding = tuple[Kind, Mention]


@dataclass(frozen=True)
class Scrubbed:
    record: dict[str, Any]
    counts: Counter[str]
    """How many distinct values were replaced, by kind."""


@dataclass(frozen=True)
class Leak:
    record: int
    field: str
    kind: str


class Scrubber:
    """Replaces e-mail addresses, card numbers and phone numbers with stand-ins that `key` decides."""

    def __init__(self, key: bytes, config: PiiConfig | None = None, root: Path | None = None) -> None:
        self._key = key
        # Where two kinds claim the same text, the earlier one wins.
        self._kinds: Sequence[Kind] = (Emails(), Cards(), Phones())

    def leaks(self, records: Sequence[dict[str, Any]]) -> list[Leak]:
        """Where scrubbed records still hold an e-mail address."""
        return [
            Leak(index, field, kind.name)
            for index, record in enumerate(records)
            for field in record
            for passage in _passages({field: record[field]}).values()
            for kind, mention in self._detect(passage)
            if kind.name == "email" and "@example." not in mention.value
        ]

    def scrub_name(self, text: str) -> str:
        """A request id, route or file name without its e-mail addresses."""
        return str(self._scrub({"": text}).record[""]) if "@" in text else text

    def scrub(
        self, records: Sequence[dict[str, Any]], on_progress: Callable[[int, int], None] | None = None
    ) -> list[Scrubbed]:
        """A scrubbed copy of each record, in order."""
        try:
            return [self._scrub(record) for record in records]
        except RecursionError:
            raise RegressError(
                "A logged turn is nested too deeply to be scrubbed. Flatten or remove that turn."
            ) from None

    def _scrub(self, record: dict[str, Any]) -> Scrubbed:
        passages = _passages(record)
        detected = {passage: self._detect(passage) for passage in passages.values()}
        values: dict[Kind, set[str]] = {kind: set() for kind in self._kinds}
        for findings in detected.values():
            for kind, mention in findings:
                values[kind].add(mention.value)
        aliases = {kind: kind.aliases(found) for kind, found in values.items() if found}
        stand_ins = {kind: choose_stand_ins(self._key, kind, known) for kind, known in aliases.items()}

        def replace(text: str, label: str) -> str:
            passage = passages[text, label]
            again = [(kind, m) for kind, known in aliases.items() for m in kind.find_again(passage, known)]
            replacements = []
            for kind, (start, end, value) in _without_overlaps([*detected[passage], *again], passage):
                stand_in = stand_ins[kind][aliases[kind][value]]
                replacements.append((start, end, kind.spell(stand_in, passage.text[start:end])))
            return passage.replace(replacements)

        counts = Counter({kind.name: len(chosen) for kind, chosen in stand_ins.items()})
        return Scrubbed(rewrite_texts(record, replace), counts)

    def _detect(self, passage: Passage) -> list[Finding]:
        return _without_overlaps(((kind, m) for kind in self._kinds for m in kind.detect(passage)), passage)


def _passages(record: dict[str, Any]) -> dict[tuple[str, str], Passage]:
    passages = {}

    def collect(text: str, label: str) -> str:
        passages[text, label] = Passage(text, label)
        return text

    rewrite_texts(record, collect)
    return passages


def _without_overlaps(findings: Iterable[Finding], passage: Passage) -> list[Finding]:
    """The findings that overlap no earlier one, in the order of the text."""
    claimed = bytearray(len(passage.text))
    kept = []
    for kind, mention in findings:
        if not any(claimed[mention.start : mention.end]):
            claimed[mention.start : mention.end] = b"\1" * (mention.end - mention.start)
            kept.append((kind, mention))
    return sorted(kept, key=lambda finding: finding[1].start)
