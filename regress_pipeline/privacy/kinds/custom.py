"""The user's own patterns, such as customer numbers."""

import hmac
import os
from collections.abc import Iterator, Mapping
from string import ascii_lowercase, digits

import regex

from regress_pipeline.privacy.kinds.base import Kind, Mention, occurrences
from regress_pipeline.privacy.passage import Passage, find_all

_ANCHORS = regex.compile(r"^(?:\(\?[a-z]+\)|\\b|\^)*")


class Custom(Kind):
    """A user's pattern. A stand-in has the value's shape, so it fits too. A keyed checksum marks it."""

    def __init__(self, name: str, source: str, key: bytes) -> None:
        self.name = name
        self._pattern = regex.compile(source)
        self._opening = "" if "|" in source else _ANCHORS.sub("", source).replace("\\-", "-")
        self._key = key

    def detect(self, passage: Passage) -> Iterator[Mention]:
        for match in [] if passage.is_structure else find_all(self._pattern, passage.text):
            # In JSON inside a string, a greedy `\S+` would run on through the closing quote.
            value = match[0].partition('"')[0].rstrip("\\")
            if any(map(str.isalnum, value)):
                yield Mention(match.start(), match.start() + len(value), value)

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterator[Mention]:
        return occurrences("" if passage.is_structure else passage.text, aliases)

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        kept = self._literal_part(value)
        is_hex = all(each in "abcdef" for each in value[len(kept) :].lower() if each.isalpha())
        letters = ascii_lowercase[:6] if is_hex else ascii_lowercase
        characters = list(kept)
        supply = draw
        for character in value[len(kept) :]:
            if character.isalnum():
                # A leading zero would be lost from a number, and invalid in JSON.
                choices = letters if character.isalpha() else digits if characters else digits[1:]
                supply, index = divmod(supply or draw, len(choices))
                character = choices[index].upper() if character.isupper() else choices[index]
            characters.append(character)
        return "".join(characters)

    def stand_ins(self, value: str, draws: Iterator[int]) -> Iterator[str]:
        return filter(self.is_stand_in, super().stand_ins(value, draws))

    def is_stand_in(self, value: str) -> bool:
        # The checksum takes up to three characters' worth of choice, and leaves at least two.
        free = sum(map(str.isalnum, value[len(self._literal_part(value)) :]))
        mark = hmac.digest(self._key, b"custom\0" + value.encode(errors="surrogatepass"), "sha256")
        return int.from_bytes(mark) % (2, 2, 2, 10, 50, 250, 1000)[min(free, 6)] == 0

    def _literal_part(self, value: str) -> str:
        """The `EMP-` of `EMP-\\d+`. A pattern that spells out the whole value keeps none of it."""
        shared = os.path.commonprefix([value, self._opening])  # noqa: RUF071 - these are not paths
        return shared if any(map(str.isdecimal, value[len(shared) :])) else ""
