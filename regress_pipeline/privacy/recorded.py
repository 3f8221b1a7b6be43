"""A reply that was recorded with the original values, given the stand-ins that its case has.

A stand-in depends on the key and the value alone. So a value is replaced only if its stand-in is in the case,
which leaves everything else in the reply as it was.
"""

from typing import Any

from regress_pipeline.privacy.finder import Finder
from regress_pipeline.privacy.kinds.base import Kind, Mention, choose_stand_ins
from regress_pipeline.privacy.kinds.names import STAND_INS
from regress_pipeline.privacy.ner.tagger import WORD
from regress_pipeline.privacy.passage import Passage, find_all


class StandIns:
    """The stand-ins of one case."""

    def __init__(self, case: dict[str, Any], finder: Finder) -> None:
        self._names = finder.names
        self._forms = Finder(finder.by_form, ())
        passages = self._forms.passages(case)
        self._words = {word[0].casefold() for passage in passages for word in find_all(WORD, passage.text)}
        self._held = {
            (kind.name, form)
            for passage in passages
            for kind, mention in self._forms.find(passage, ())
            if kind.is_stand_in(mention.value)
            for form in kind.aliases([mention.value])
        } | {("name", word) for word in self._words.intersection(STAND_INS if self._names else ())}

    def lack_in(self, reply: dict[str, Any]) -> bool:
        """Whether the reply seems to hold an original of one. This needs no key, and no model."""
        kinds = {kind for kind, _ in self._held}
        passages = self._forms.passages(reply)
        words = {word[0].casefold() for passage in passages for word in find_all(WORD, passage.text)}
        return ("name" in kinds and words.isdisjoint(STAND_INS)) or any(
            kind.name in kinds and not kind.is_stand_in(mention.value)
            for passage in passages
            for kind, mention in self._forms.find(passage, ())
        )

    def put_in(self, reply: dict[str, Any], key: bytes) -> dict[str, Any]:
        if not self._held:
            return reply
        known: dict[Kind, dict[str, str]] = {}
        for passage in self._forms.passages(reply):
            for kind, mention in self._mentions(passage, key):
                if stand_in := self._of(kind, mention.value, key):
                    known.setdefault(kind, {}).update(dict.fromkeys(kind.aliases([mention.value]), stand_in))
        finder = Finder([*self._forms.kinds, *(kind for kind in self._names if kind in known)], ())
        finder.prepare([reply])
        aliases = {kind: {form: form for form in forms} for kind, forms in known.items()}
        replaced: dict[str, Any] = finder.replaced(reply, (), aliases, known) if known else reply
        return replaced

    def _mentions(self, passage: Passage, key: bytes) -> list[tuple[Kind, Mention]]:
        """What may be an original. The name model reads only a text with a word that could be one."""
        found = self._forms.find(passage, ())
        for kind in (kind for kind in self._forms.kinds if kind.name in ("phone", "ssn", "card")):
            found += [(kind, mention) for mention in kind.detect(Passage(passage.text, (kind.name,)))]
        for names in self._names if any(kind == "name" for kind, _ in self._held) else ():
            words = {word[0].casefold() for word in find_all(WORD, passage.text)} - self._words
            if any(self._of(names, word, key) for word in words):
                names.prepare([passage], None)
                found += [(names, mention) for mention in names.detect(passage) if mention.value in words]
        return found

    def _of(self, kind: Kind, value: str, key: bytes) -> str | None:
        """The case's stand-in for a value. A phone may have been logged with its country, or without."""
        if (kind.name, value) in self._held:
            return None
        forms = [
            *kind.aliases([value]),
            *[f"+{value}", f"+1{value}"] * (kind.name == "phone" and value[0] != "+"),
        ]
        chosen = (choose_stand_ins(key, kind, {form: form}, set())[form] for form in forms)
        return next((stand_in for stand_in in chosen if self._holds(kind, stand_in)), None)

    def _holds(self, kind: Kind, stand_in: str) -> bool:
        return any((kind.name, form) in self._held for form in kind.aliases([stand_in]))
