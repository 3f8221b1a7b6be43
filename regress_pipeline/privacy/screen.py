"""The one scan where text leaves: whatever is to be committed, posted or printed goes through a `Screen`.

It walks any data, and needs neither the name model nor the project's key. So a clone in CI makes the same
stand-ins as the machine that promoted the baseline, and can tell which of its own values they stand for.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from pydantic import BaseModel

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.config.project import Project
from regress_pipeline.model.case import Case
from regress_pipeline.privacy.finder import Finder, Spot, rewrite_texts
from regress_pipeline.privacy.kinds.base import Kind, occurrences
from regress_pipeline.privacy.kinds.catalog import kinds_by_form
from regress_pipeline.privacy.kinds.numbers import UNMISTAKABLE
from regress_pipeline.privacy.passage import Passage

Data = TypeVar("Data")
Model = TypeVar("Model", bound=BaseModel)

_MOST_BITS = 16
"""Of a value's hash that choose its stand-in, and one for each character at most. Anyone can make the hash,
so many values have to share each stand-in."""
_CUT, _SHORTEST_PIECE = "…", 4
_LABELS = ("phone", "ssn", "card", "passport", "password", "dob")
_LONGEST_VALUE = 100
_WORD_END = " \t\n,;()`'\""
_HOST = re.compile(r"://\[?$")
_PORT = re.compile(r"\]?:[0-9]")


class Swap(NamedTuple):
    kind: str
    original: str
    stand_in: str
    """Both as they are spelt in the text."""


class Screen:
    def __init__(self, config: PiiConfig, names: Collection[str] = ()) -> None:
        """`names` are those of cases, routes and models. Commands refer to them, so they stay."""
        self._kinds, self._allow, self._names = kinds_by_form(config, b"screen"), config.allow, names

    def __call__(self, data: Data) -> Data:
        """The data with a stand-in for each personal or secret value."""
        return self.swapped(data)[0]

    def swapped(self, data: Data, only: Collection[str] | None = None) -> tuple[Data, set[Swap]]:
        """The screened data, and what was replaced: everything, or `only` what has one of these stand-ins."""
        return self._swapped(data, Finder(self._kinds, self._allow), only)

    def by_case(self, model: Model) -> tuple[Model, Counter[str]]:
        """A result on many cases, and the values replaced by kind. A value is sought within its own case."""
        fields, parts = dict(model), defaultdict[Any, dict[tuple[str, Any], Any]](dict)
        for name, field in fields.items():
            items = field.items() if isinstance(field, dict) else ()
            if items and _has_fixed_values(type(model).model_fields[name].annotation):
                continue  # Its values are words of ours, such as each case's status.
            for place, item in enumerate(field) if isinstance(field, list) else items:
                parts[getattr(item, "id", place if items else None)][name, place] = item
            if isinstance(field, list | dict):
                fields[name] = field.copy()
            else:
                parts[None][name, None] = field
        finder, swaps = Finder(self._kinds, self._allow), set[Swap]()
        for part in parts.values():
            new, found = self._swapped(list(part.values()), finder)
            swaps |= found
            for (name, place), item in zip(part, new, strict=True) if found else ():
                if place is None:
                    fields[name] = item
                else:
                    fields[name][place] = item
        return model.model_copy(update=fields) if swaps else model, Counter(swap.kind for swap in swaps)

    def originals_in(self, data: Any) -> dict[str, str]:
        """The values that the data holds, by their stand-ins. One may stand alone, as in a check."""
        alone: list[dict[str, str]] = []

        def label(text: str, _: Spot) -> str:
            if UNMISTAKABLE <= len(text) <= _LONGEST_VALUE:
                alone.extend({name: text} for name in _LABELS)
            return text

        rewrite_texts(data, label)
        return {s.stand_in: s.original for each in (*alone, data) for s in sorted(self.swapped(each)[1])}

    def _swapped(
        self, data: Data, finder: Finder, only: Collection[str] | None = None
    ) -> tuple[Data, set[Swap]]:
        values = defaultdict(set)
        passages = [passage for passage in finder.passages(data) if passage.text not in self._names]
        for passage in passages:
            for kind, mention in finder.find(passage, ()):
                if not self._stays(kind, passage, *mention):
                    values[kind].add(mention.value)
        if not values:
            return data, set()
        known = {kind: kind.aliases(found) for kind, found in values.items()}
        spans, swaps = defaultdict(list), set[Swap]()
        for passage in passages:
            for kind, (start, end, value) in finder.find(passage, (), known):
                if value in known.get(kind, ()) and not self._stays(kind, passage, start, end, value):
                    original = passage.text[start:end]
                    new = kind.spell(_stand_in(kind, known[kind][value]), original)
                    if only is None or new in only:
                        spans[passage].append((start, end, new))
                        swaps.add(Swap(kind.name, original, new))

        def replace(text: str, spot: Spot) -> str:
            passage = finder.passage(text, spot)
            text = passage.replace(spans[passage]) if passage in spans else text
            return _without_pieces(text, swaps) if _CUT in text else text

        return rewrite_texts(data, replace), swaps

    def _stays(self, kind: Kind, passage: Passage, start: int, end: int, value: str) -> bool:
        """A stand-in does, and so do a name of the project's and the address of a server."""
        text = passage.text
        if kind.is_stand_in(value):
            return True
        if kind.name == "ip" and (_HOST.search(text[max(0, start - 4) : start]) or _PORT.match(text, end)):
            return True
        while start and text[start - 1] not in _WORD_END:
            start -= 1
        while text[end : end + 1] not in _WORD_END:
            end += 1
        return text[start:end].rstrip(".:") in self._names


def screen_of(project: Project, cases: Iterable[Case] = ()) -> Screen:
    config = project.config
    names = {name for case in cases for name in (case.id, case.route)}
    return Screen(config.pii, names.union(config.routes, config.models, config.datasets))


def restored(data: Data, originals: Mapping[str, str]) -> Data:
    """Screened data with these stand-ins turned back into their values."""

    def replace(text: str, _: Spot) -> str:
        passage, spans, done = Passage(text), [], 0
        for start, end, stand_in in sorted(occurrences(passage.text, originals), key=lambda m: (m[0], -m[1])):
            if start >= done:
                spans.append((start, done := end, originals[stand_in]))
        return passage.replace(spans)

    return rewrite_texts(data, replace) if originals else data


def _has_fixed_values(mapping: Any) -> bool:
    return any(get_origin(value) is Literal for value in get_args(mapping)[1:])


def _stand_in(kind: Kind, value: str) -> str:
    share = _hashed(value) % 2 ** min(len(value), _MOST_BITS)
    draws: Iterator[int] = (_hashed(f"{share}/{attempt}") for attempt in count())
    return next(kind.stand_ins(value, draws))


def _hashed(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="surrogatepass")).digest())


def _without_pieces(text: str, swaps: Collection[Swap]) -> str:
    """A reason quotes a long text cut short, and no detector knows what is left of a value at the cut."""
    parts = text.split(_CUT)
    for place, part in enumerate(parts):
        for _, original, _ in swaps:
            for size in range(min(len(original), len(part)), _SHORTEST_PIECE - 1, -1):
                if place and part.startswith(original[-size:]):
                    part = part[size:]
                elif place < len(parts) - 1 and part.endswith(original[:size]):
                    part = part[:-size]
            is_inside = 0 < place < len(parts) - 1 and len(part) >= _SHORTEST_PIECE and part in original
            parts[place] = part = "" if is_inside else part
    return _CUT.join(parts)
