"""Cutting a passage into what the name model reads: paragraphs and JSON values, without ids or addresses."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from regress_pipeline.privacy.passage import Passage, spaced
from regress_pipeline.privacy.patterns import find_all, pattern

_LETTERS = r"[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"
_PARTICLE = r"(?: [dl] ['\u2019] (?= (?-i:\p{Lu}) ) | o ['\u2019] )"
WORD = pattern(rf"{_PARTICLE}? {_LETTERS}++")
_TOKEN = pattern(rf"""
    (?P<address> https?://[^\s"\\]++ | (?<![\w.+\-]) [\w.+\-]++ @ [\w\-]++ (?: \.[\w\-]++ )*+ )
  | (?P<word> {_PARTICLE}? {_LETTERS}{{1,40}}+ (?![0-9]|_[a-z0-9]|{_LETTERS}) )
  | (?P<code> [{_LETTERS}0-9] [{_LETTERS}0-9_]*+ (?: [.:/+\-] [a-z]*+ [0-9] [a-z0-9]*+ )*+ )
  | (?P<mark> [.,:;!?'\u2019"()&\-] )
  | (?P<line> [\n\t|] )
""")
_JSON_KEY = pattern(
    r"""(?P<quote>["']) (?<= [{,] \s{0,200} \\? . )
    (?P<key> [a-z_$@][\w$.\-]{0,60}+ ) \\? (?P=quote) \s*+ :"""
)
_PARAGRAPH = pattern(r"\n [ \t]*+ \n [ \t]*+ \n | \n [ \t]*+ \n (?= [^\n]{40} )")
_VALUE_JOINT = pattern(r"""\\? ["'] [ ]? , \s*+ \\? ["'] | " \s*+ [}\]]""")
_FRAME = " \t\r\n\"'\\{}[],"


class Segment(NamedTuple):
    start: int
    end: int
    key: str
    """The key whose value this is, as words: `first name`."""


class Token(NamedTuple):
    start: int
    end: int
    text: str
    is_word: bool


def segments(passage: Passage) -> Iterator[Segment]:
    """The parts of a passage that stand by themselves. The keys of JSON inside it are in none."""
    text = passage.text
    start, key = 0, spaced(passage.key)
    keys = find_all(_JSON_KEY, text) if ":" in text else []
    joint = _VALUE_JOINT if keys or text.startswith("[") else _PARAGRAPH
    for match in [*keys, None]:
        end = match.start() if match else len(text)
        offset = start
        for cut in [*find_all(joint, text[start:end]), None]:
            part = text[start : offset + cut.start() if cut else end]
            if inner := part.strip(_FRAME):
                first = start + len(part) - len(part.lstrip(_FRAME))
                yield Segment(first, first + len(inner), key)
            start = offset + cut.end() if cut else end
        if match:
            start, key = match.end(), spaced(match["key"])


def tokens(text: str, segment: Segment) -> list[Token]:
    """Words and punctuation. Every number or id reads `1`, so texts that differ only there are read once."""
    found: list[Token] = []
    for match in find_all(_TOKEN, text[segment.start : segment.end]):
        if match["line"] and not (found and found[-1].is_word):
            continue
        shown = _shown(match)
        if match["word"] or not found or shown != found[-1].text:
            start, end = (segment.start + at for at in match.span())
            found.append(Token(start, end, shown, bool(match["word"])))
    return found


def _shown(match: regex.Match[str]) -> str:
    if match["word"] or match["mark"]:
        return match[0].replace("\u2019", "'")
    return "address" if match["address"] else "1" if match["code"] else ","
