"""Which logged values may be written into a check."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.formats import jsontext
from regress_pipeline.model.templates import is_template
from regress_pipeline.privacy.kinds.names import STAND_INS
from regress_pipeline.privacy.scrubber import Scrubber
from regress_pipeline.workflows.init.inference.evidence import FOR_A_LOOSE_CONTRACT, Evidence

_WORD = re.compile(r"[^\W\d_]+")
_TELLING_KEYS = ("phone", "card", "ssn", "iban")
"""Bare digits are found only under a key that says what they are."""


class SafeLiterals:
    def __init__(self, *, names_scrubbed: bool) -> None:
        self._names_scrubbed = names_scrubbed
        self._scrubber = Scrubber(b"discarded", PiiConfig(names=False), Path())

    def has_stand_in(self, values: Iterable[Any]) -> bool:
        """Whether a value is a stand-in from the scrubber. A fresh scan takes those for personal data."""
        texts = set(map(jsontext.as_text, values))
        if any("FAKE" in text for text in texts):
            return True
        if self._names_scrubbed and any(w in STAND_INS for t in texts for w in _WORD.findall(t.casefold())):
            return True
        records = [dict.fromkeys(_TELLING_KEYS, text) for text in texts]
        return any(scrubbed.counts for scrubbed in self._scrubber.scrub(records))

    def may_quote(self, texts: Iterable[str]) -> bool:
        """Whether a check can hold these texts: none is a stand-in, a template or a `file://` name."""
        texts = list(texts)
        acted_on = any(is_template(text) or text.startswith("file://") for text in texts)
        return not (acted_on or self.has_stand_in(texts))

    def may_list(self, texts: Iterable[str]) -> bool:
        """As `may_quote`, for an enum. If names were not scrubbed, any capitalised word may be a name."""
        texts = list(texts)
        capitalised = any(word.istitle() for text in texts for word in _WORD.findall(text) if word[1:])
        return self.may_quote(texts) and (self._names_scrubbed or not capitalised)

    def fields(self, evidence: Evidence) -> dict[str, Evidence]:
        """The keys that are the app's own. One that a single turn of many has is data, such as an id."""
        turns = evidence.only(dict).turns
        least = 2 if turns >= FOR_A_LOOSE_CONTRACT else 1
        return {
            key: inner
            for key, inner in evidence.fields().items()
            if key and inner.turns >= least
            if (self.may_quote if 2 * inner.turns > turns else self.may_list)([key])
        }
