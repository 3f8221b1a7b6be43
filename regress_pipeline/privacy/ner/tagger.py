"""Cutting a passage into what the name model reads, and running the model once for each distinct part.

The parts are paragraphs and JSON values, without ids or addresses.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import regex

from regress_pipeline.grouping import grouped
from regress_pipeline.privacy.passage import Passage, find_all, once, pattern, spaced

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
CAPITALISED_KEY = regex.compile(r"\p{Lu}\p{Ll}+(?:[_.\-]\p{Lu}\p{Ll}+){0,3}")
"""Such a key may be a person, as in `{"Maria": 3}`."""
AS_KEY = "(key)"
_PARAGRAPH = pattern(r"\n [ \t]*+ \n [ \t]*+ \n | \n [ \t]*+ \n (?= [^\n]{40} )")
_VALUE_JOINT = pattern(r"""\\? ["'] [ ]? , \s*+ \\? ["'] | " \s*+ [}\]]""")
_SENTENCE_END = pattern(r"(?<= (?-i:\p{Ll}){4} [.!?] ) (?= \s [^\n]{40} )")
_LONGEST_PARAGRAPH = 3000
"""A longer one is read by sentences, so that a prompt with one filled-in value is not read again whole."""
_FRAME = " \t\r\n\"'\\{}[],"

if TYPE_CHECKING:
    from regress_pipeline.privacy.ner.bert import Bert

Words = tuple[str, ...]
OnProgress = Callable[[int, int], None]

WINDOW = 192
"""Pieces read at once. The model was trained on sentences, and attention costs the square of this."""
_OVERLAP = 12
_BATCH, _MOST_THREADS = 256, 8
_INTRODUCTIONS = {("name", "is"), ("name", ":"), ("am", "called")}
_BEFORE_A_NAME = frozenset("am m im is named called ask tell dear hi mr mrs ms dr".split())  # noqa: SIM905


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


@once
def segments(passage: Passage) -> Iterator[Segment]:
    """The parts of a passage that stand by themselves. Of the keys of JSON inside it, few are in one."""
    text = passage.text
    start, key = 0, spaced(passage.key)
    keys = find_all(_JSON_KEY, text) if ":" in text else []
    joint = _VALUE_JOINT if keys or text.startswith("[") else _PARAGRAPH
    for match in [*keys, None]:
        end = match.start() if match else len(text)
        offset = start
        for cut in [*find_all(joint, text[start:end]), None]:
            part = text[start : offset + cut.start() if cut else end]
            for piece in _SENTENCE_END.split(part) if len(part) > _LONGEST_PARAGRAPH else [part]:
                if inner := piece.strip(_FRAME):
                    first = start + len(piece) - len(piece.lstrip(_FRAME))
                    yield Segment(first, first + len(inner), key)
                start += len(piece)
            start = offset + cut.end() if cut else end
        if match:
            if CAPITALISED_KEY.fullmatch(match["key"]):
                yield Segment(*match.span("key"), AS_KEY)
            start, key = match.end(), spaced(match["key"])


def tokens(text: str, segment: Segment) -> list[Token]:
    """Words and punctuation. Every number or id reads `1`, so texts that differ only there are read once."""
    at = segment.start
    return [Token(at + a, at + b, shown, is_word) for a, b, shown, is_word in _tokens(text[at : segment.end])]


@lru_cache(maxsize=4096)
def _tokens(text: str) -> list[Token]:
    found: list[Token] = []
    for match in find_all(_TOKEN, text):
        if match["line"] and not (found and found[-1].is_word):
            continue
        shown = _shown(match)
        if match["word"] or not found or shown != found[-1].text:
            found.append(Token(*match.span(), shown, bool(match["word"])))
    return found


def _shown(match: regex.Match[str]) -> str:
    if match["word"] or match["mark"]:
        return match[0].replace("\u2019", "'")
    return "address" if match["address"] else "1" if match["code"] else ","


class Tag(NamedTuple):
    person: float
    place: float


class Window(NamedTuple):
    words: Words
    first: int
    pieces: list[list[int]]
    """Of each word that it holds, from `words[first]` on."""

    @property
    def ids(self) -> list[int]:
        return [piece for word in self.pieces for piece in word]


class Tagger:
    def __init__(self, model: str, root: Path) -> None:
        self._source = (model, root)
        self._tags: dict[Words, list[Tag]] = {}

    @cached_property
    def _bert(self) -> "Bert":
        from regress_pipeline.privacy.ner.bert import Bert

        return Bert(*self._source)

    def __getitem__(self, words: Words) -> list[Tag]:
        return self._tags[words]

    def is_ordinary(self, word: str) -> bool:
        """Whether a word is common in lower case, as "will" and "mark" are, and "sam" is not."""
        return self._bert.cased and word.lower() in self._bert.vocabulary

    def read(self, texts: Iterable[Words], on_progress: OnProgress | None = None) -> None:
        bert = self._bert  # A model that cannot load is an error even when there is nothing for it to read.
        unread = [words for words in dict.fromkeys(texts) if words not in self._tags]
        windows = [window for words in unread for window in self._windows(words)]
        batches = list(_batches(windows))
        tags = {words: [Tag(0, 0)] * len(words) for words in unread}
        done = 0
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            results = pool.map(lambda batch: bert.classify([window.ids for window in batch]), batches)
            for batch in batches:
                if on_progress:
                    on_progress(done, len(windows))
                for (words, first, pieces), result in zip(batch, next(results).tolist(), strict=True):
                    at = 0
                    for index, word in enumerate(pieces, first):
                        person, place = result[at]
                        mean = sum(piece[0] for piece in result[at : at + len(word)]) / len(word)
                        tags[words][index] = max(tags[words][index], Tag(max(person, mean), place))
                        at += len(word)
                done += len(batch)
        finally:
            pool.shutdown(cancel_futures=True)
        self._tags |= tags
        if on_progress and windows:
            on_progress(done, done)

    def _windows(self, words: Words) -> Iterator[Window]:
        """Overlapping runs of words that fit the model."""
        room = min(WINDOW, self._bert.longest)
        pieces = [self._bert.pieces(word)[:room] for word in self._capitalised(words)]
        start = 0
        while True:
            end, size = start, 0
            while end < len(pieces) and (size := size + len(pieces[end])) <= room:
                end += 1
            yield Window(words, start, pieces[start:end])
            if end == len(pieces):
                return
            start = max(end - _OVERLAP, (start + end + 1) // 2)

    def _capitalised(self, words: Words) -> Iterator[str]:
        """The words as a newspaper would print them, since the model learnt that names have a capital."""
        known = self._bert.vocabulary
        careless = not any(word.istitle() and len(word) > 1 for word in words[1:])
        raised = False
        for index, word in enumerate(words):
            lead = tuple(each.lower() for each in words[max(0, index - 2) : index])
            if word.islower():
                # Any rare word passes for a name once it has a capital, a typo too, so it takes a hint.
                hinted = careless and (raised or (lead and lead[-1] in _BEFORE_A_NAME))
                raised = lead in _INTRODUCTIONS or (
                    word not in known and bool(hinted or word.title() in known)
                )
                yield word.title() if raised else word
                continue
            raised = False
            if word.isupper() and len(word) > 1 and word not in known:
                in_a_run = sum(len(w) > 1 and w.isupper() for w in words[max(0, index - 1) : index + 2]) > 1
                yield word.title() if in_a_run or word.title() in known else word
            else:
                yield word


def _batches(windows: list[Window]) -> Iterator[list[Window]]:
    """Windows of one length go together, so that none needs padding."""
    for length, alike in grouped((len(window.ids), window) for window in windows).items():
        size = _BATCH // (length + 2)
        yield from (alike[start : start + size] for start in range(0, len(alike), size))
