"""International bank account numbers."""

import re
from collections.abc import Iterator

from regress_pipeline.privacy import presidio
from regress_pipeline.privacy.kinds.base import Kind, Mention, laid_out_like
from regress_pipeline.privacy.kinds.ids import Shaped, filled, nines
from regress_pipeline.privacy.passage import Passage, find_all, pattern

_START = pattern(
    r"(?<![a-z0-9]) (?= (?P<run> [a-z]{2} [ ]? [0-9]{2} (?: [ \-]? [a-z0-9] ){11,30} ) ) [a-z]{2}"
)
_DIGITS = re.compile(r"[0-9]{2}(?:[ -]?[A-Za-z0-9]){11}")
"""Every IBAN has these, and they are far quicker to look for."""
_NAMED = pattern(r"\b iban (?: \W+ (?: number | no | is ) )* \W* $")
_GROUPED = pattern(
    r"(?-i: [A-Z]{2}[0-9]{2} (?: [ ]?[A-Z0-9]{4} ){1,2} (?: [ ]?[0-9]{4} ){2,5} (?: [ ]?[0-9]{1,3} )? ) \b"
)
_BANK = slice(4, 10)
"""A stand-in's bank code is nines and Zs."""


class Ibans(Kind):
    name, needs_digits = "iban", True
    spell = staticmethod(laid_out_like)

    def detect(self, passage: Passage) -> Iterator[Mention]:
        for match in find_all(_START, passage.text) if _DIGITS.search(passage.text) else []:
            start = match.start()
            fitting = (m for m in _readings(passage, *match.span("run")) if _remainder(m.value) == 1)
            if mention := next((m for m in fitting if presidio.is_iban(m.value)), None):
                yield mention
            elif _NAMED.search(passage.before(start)) and (typo := _GROUPED.match(passage.text, start)):
                yield Shaped.at(passage, *typo.span())

    def candidates(self, passage: Passage) -> Iterator[Mention]:
        for match in find_all(_START, passage.text):
            yield from _readings(passage, *match.span("run"))

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        account = filled(nines(value[_BANK]), value[4:], draw, "ABCDEFGHJK")
        return f"{value[:2]}{98 - _remainder(value[:2] + '00' + account):02}{account}"

    def is_stand_in(self, value: str) -> bool:
        return value[_BANK] == nines(value[_BANK])


def _readings(passage: Passage, start: int, end: int) -> Iterator[Mention]:
    """Each way to read an IBAN. The next word may look like a group, so it may end wherever one does."""
    text = passage.text
    for stop in range(end, start + 14, -1):
        following = text[stop : stop + 1]
        ends_group = text[stop - 1].isalnum() and not (following.isascii() and following.isalnum())
        if ends_group and text[start:stop].isascii():
            yield Shaped.at(passage, start, stop)


def _remainder(value: str) -> int:
    return int("".join(str(int(character, 36)) for character in value[4:] + value[:4])) % 97
