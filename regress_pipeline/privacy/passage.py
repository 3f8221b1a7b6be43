"""A text as a person would read it, with the way back to the characters as they were logged.

Detection sees through escapes, and replacement touches nothing but the span found. That is what keeps
JSON inside a string valid and otherwise unchanged, be it fenced, cut off or encoded twice.
"""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any, TypeVar, cast
from urllib.parse import unquote

import regex

from regress_pipeline.errors import RegressError
from regress_pipeline.formats.patterns import lazy_pattern

TIMEOUT_SECONDS = 60.0

Pattern = regex.Pattern[str]
Found = TypeVar("Found")


def pattern(source: str) -> Pattern:
    """A verbose pattern that ignores case and may use set operations."""
    # Full case folding (ß as ss) is on by default, and slows every search.
    return lazy_pattern(f"(?-f:{source}\n)", regex.VERSION1 | regex.VERBOSE | regex.IGNORECASE)


def find_all(compiled: Pattern, text: str) -> list[regex.Match[str]]:
    """Every match in a text of any length. It stops with an error, rather than let unchecked text through."""
    try:
        return list(compiled.finditer(text, timeout=TIMEOUT_SECONDS)) if text else []
    except TimeoutError:
        raise RegressError(
            f"Searching a logged text of {len(text):,} characters for personal data took more than "
            f"{TIMEOUT_SECONDS:g} seconds, so it cannot be called clean. Shorten or remove that turn."
        ) from None


def find_up_to(compiled: Pattern, text: str, anchor: re.Pattern[str], reach: int) -> list[regex.Match[str]]:
    """The matches that start at a word within `reach` before an `anchor`, which is quicker to look for."""
    found, done = [], 0
    for end in (hit.start() + 1 for hit in anchor.finditer(text)):
        for word in _WORD_START.finditer(text, max(done, end - reach), end):
            if word.start() >= done and (match := compiled.match(text, word.start(), end + _LONGEST_MATCH)):
                found.append(match)
                done = match.end()
        done = max(done, end)
    return found


def may_start(compiled: Pattern, text: str) -> bool:
    """Whether a match could start with any word of a text. Words recur, so this is quicker than a search."""
    return any(map(_opens, repeat(compiled), _RUN.findall(text)))


@lru_cache(maxsize=2**15)
def _opens(compiled: Pattern, word: str) -> bool:
    if len(word) > CONTEXT:  # Such as compact JSON, which seldom recurs.
        return True
    match = compiled.search(f"{word} ", partial=True)
    return match is not None and match.start() < len(word)


_RUN = re.compile(r"[0-9]?[^\s0-9]+")
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]|(?<=[a-z])[A-Z]")
_LONGEST_MATCH = 500

CONTEXT = 60
"""How many characters on either side of a value may say what it is."""

_DISGUISED = pattern(r"""
    (?-i: \\++ (?: u(?P<code>[0-9a-fA-F]{4}) | (?P<control>[bfnrt]) | (?P<slash>/) )? )
  | (?P<percent>
        % (?! [0-9]{7,20} %(?![0-9a-f]{2}) )    # but LIKE '%4012888888881881%' holds no escape
        (?: (?:25)? (?: 0[9ad] | 2[0-9a-f] | 3[a-f] | 40 | [57][b-f] )
          | [cd][0-9a-f] %[89ab][0-9a-f] | e[0-9a-f] (?: %[89ab][0-9a-f] ){2} ) )
  | (?P<entity> & (?: \#[0-9]{2,5} | \#x[0-9a-f]{2,4} | nbsp | commat | lt | gt | quot | amp ) ; )
  | (?-i: [[\p{Zs}\p{Nd}\p{Cf}\u2010-\u2013\u2212\uff01-\uff5e]--\p{ASCII}] )
""")
_DIGIT = re.compile("[0-9]")
_MAY_ESCAPE = re.compile(r"[\\%&]")
_WORD_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|_")


class Passage:
    """One string of a row. `text` is what detectors search, and `keys` are those that led to it."""

    def __init__(self, raw: str, keys: tuple[str, ...] = (), *, is_structure: bool = False) -> None:
        self.raw = raw
        self.key = keys[-1][-CONTEXT:] if keys else ""
        self.is_structure = is_structure
        label = " ".join(keys)
        self._label = f"{label[-CONTEXT:]}: " if label else ""
        self.found: dict[object, Any] = {}
        """What each search of it has found."""
        self._positions = [0]
        self._raw_positions = [0]
        pieces = []
        for match in find_all(_DISGUISED, raw) if not raw.isascii() or _MAY_ESCAPE.search(raw) else []:
            piece = raw[self._raw_positions[-1] : match.start()] + _plain(match)
            pieces.append(piece)
            self._positions.append(self._positions[-1] + len(piece))
            self._raw_positions.append(match.end())
        self.text = "".join(pieces) + raw[self._raw_positions[-1] :]

    @cached_property
    def folded(self) -> str:
        """Its keys and text in lower case, in which to look for a word that a slower search needs."""
        return (self._label + self.text).casefold()

    @cached_property
    def has_digit(self) -> bool:
        return bool(_DIGIT.search(self.text))

    def mentions(self, words: Iterable[str]) -> bool:
        return any(map(self.folded.__contains__, words))

    def before(self, position: int) -> str:
        """The words that lead up to a position."""
        lead = self._label + self.text[max(0, position - CONTEXT) : position]
        return spaced(lead[-CONTEXT:])

    def after(self, position: int) -> str:
        return self.text[position : position + CONTEXT]

    def replace(self, replacements: Iterable[tuple[int, int, str]]) -> str:
        """The raw string with these spans of `text` replaced. They are in order and do not overlap."""
        pieces = []
        done = 0
        for start, end, new in replacements:
            pieces += [self.raw[done : self._raw_position(start)], self._respell(new, start, end)]
            done = self._raw_position(end)
        return "".join(pieces) + self.raw[done:]

    def _raw_position(self, position: int) -> int:
        index = bisect_right(self._positions, position) - 1
        return self._raw_positions[index] + position - self._positions[index]

    def _respell(self, new: str, start: int, end: int) -> str:
        """Write punctuation as the original did, so that `%40` stays `%40` in a URL."""
        spellings = {
            ord(self.text[at]): self.raw[self._raw_position(at) : self._raw_position(at + 1)]
            for at in range(start, end)
            if not self.text[at].isalnum()
        }
        return new.translate(spellings)


def once(search: Callable[[Passage], Iterable[Found]]) -> Callable[[Passage], list[Found]]:
    """Keep what a search finds with its passage, which many rows and several looks may share."""

    def remembered(passage: Passage) -> list[Found]:
        if search not in passage.found:
            passage.found[search] = list(search(passage))
        return cast(list[Found], passage.found[search])

    return remembered


def spaced(text: str) -> str:
    """The text with `homePhone` and `home_phone` taken apart."""
    return _WORD_JOINT.sub(" ", text)


def _plain(match: regex.Match[str]) -> str:
    if match["control"]:
        return {"r": "\r", "t": "\t"}.get(match["control"], "\n")
    if match["slash"]:
        return "/"
    if match["code"]:
        character = chr(int(match["code"], 16))
    elif match["percent"]:
        character = unquote(unquote(match[0]))
    elif match["entity"]:
        character = html.unescape(match[0])
    else:
        character = match[0]
    if len(character) != 1:
        return "\\"
    category = unicodedata.category(character)
    if category == "Nd":
        return str(int(character))
    if "\uff01" <= character <= "\uff5e":  # Full-width forms of ASCII.
        return unicodedata.normalize("NFKC", character)
    if "\u2010" <= character <= "\u2013" or character == "\u2212":  # An em dash parts words; these join.
        return "-"
    return {"Zs": " ", "Cf": ""}.get(category, character)
