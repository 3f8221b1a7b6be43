"""Finding personal data in the strings, keys and whole numbers of rows, less what the user allows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import regex
from msgspec import Struct, structs
from pydantic import BaseModel

from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.formats.paths import walk
from regress_pipeline.privacy import tables
from regress_pipeline.privacy.kinds.base import Kind, Mention, occurrences
from regress_pipeline.privacy.kinds.names import Names
from regress_pipeline.privacy.ner.tagger import AS_KEY, CAPITALISED_KEY, OnProgress
from regress_pipeline.privacy.passage import Passage, find_all, once
from regress_pipeline.storage.attachments import kind_of

_PLAIN_KEY = regex.compile(r"[A-Za-z_$.\-]*")
_STRUCTURE = regex.compile(
    r"""model
      | (?: history/ (?:content/)? | history/tool_calls/ | tool_calls/ ) (?: role | type | \w*id )
      | (?: history/content | (?:history/)? tool_calls | tools ) (?:/function)? /name
      | tools/parameters/ (?:.*/)? (?: type | required | enum | const | format | \$ref )
    """,
    regex.VERBOSE,
)


class Spot(NamedTuple):
    """What a text's place in a row says about it."""

    keys: tuple[str, ...]
    """The last two keys that lead to it."""
    is_structure: bool
    """A key, a role, a tool's name or a call's id: the app's own word, which no person is called."""
    is_cell: bool = False
    """Its last key is a label that stands apart from it, such as a table's header."""


Rewrite = Callable[[str, Spot], str]


class _Label(str):
    """A step of a path that is no key."""


def rewrite_texts(
    value: Any, rewrite: Rewrite, path: tuple[str, ...] = (), header: list[str] | None = None
) -> Any:
    """A copy of `value` of the same shape and types, with every text rewritten."""
    is_cell = bool(path) and isinstance(path[-1], _Label)
    if isinstance(value, str):
        return value if kind_of(value) else rewrite(value, Spot(path[-2:], _is_structure(path), is_cell))
    if isinstance(value, dict):
        copy: dict[Any, Any] = {}
        header = tables.header_in(value)
        for key, item in value.items():
            if isinstance(key, str) and CAPITALISED_KEY.fullmatch(key) and path[:1] != ("tools",):
                new_key = rewrite(key, Spot((AS_KEY,), is_structure=False))
            elif isinstance(key, str):
                new_key = rewrite(key, Spot(path[-2:], bool(_PLAIN_KEY.fullmatch(key))))
            else:
                new_key = rewrite_texts(key, rewrite, path)
            if new_key in copy:  # Two spellings of one value were both keys; neither entry may be lost.
                new_key = f"{new_key} ({len(copy) + 1})"
            copy[new_key] = rewrite_texts(item, rewrite, (*path, _step(value, key, path)), header)
        return copy
    if isinstance(value, list) and (labels := tables.labels_of(value, header)):
        return [
            [
                rewrite_texts(cell, rewrite, (*path, _Label(label)) if label else path)
                for cell, label in zip(row, above, strict=True)
            ]
            for row, above in zip(value, labels, strict=True)
        ]
    if isinstance(value, list) or type(value) is tuple:
        return type(value)(rewrite_texts(item, rewrite, path) for item in value)
    if isinstance(value, int | float) and 100 <= value < 10**19 and value == int(value):
        return type(value)(rewrite(str(int(value)), Spot(path[-2:], False, is_cell)))
    return value if value is None else _rewrite_fields(value, rewrite, path)


def _rewrite_fields(value: Any, rewrite: Rewrite, path: tuple[str, ...]) -> Any:
    """Of one of our own types. A field that is declared a number holds a measure of ours, and stays."""
    types: dict[str, Any]
    if isinstance(value, BaseModel):
        types = _declared(type(value))
        held = {name: getattr(value, name) for name in types} | (value.model_extra or {})
    elif isinstance(value, Struct):
        held, types = structs.asdict(value), type(value).__annotations__
    elif is_dataclass(value):
        held, types = {f.name: getattr(value, f.name) for f in fields(value)}, type(value).__annotations__
    elif hasattr(value, "_asdict"):
        held, types = value._asdict(), type(value).__annotations__
    else:
        return value
    changed = {
        name: new
        for name, old in held.items()
        if old and (not isinstance(old, int | float) or types.get(name, Any) is Any)
        if (new := rewrite_texts(old, rewrite, (*path, name))) is not old and new != old
    }
    if not changed:
        return value
    if isinstance(value, BaseModel):
        return value.model_copy(update=changed)
    if isinstance(value, Struct):
        return structs.replace(value, **changed)
    return value._replace(**changed) if isinstance(value, tuple) else replace(value, **changed)  # type: ignore[attr-defined]


@cache
def _declared(model: type[BaseModel]) -> dict[str, Any]:
    return {name: field.annotation for name, field in model.model_fields.items()}


@lru_cache(maxsize=1024)
def _is_structure(path: tuple[str, ...]) -> bool:
    return bool(_STRUCTURE.fullmatch("/".join(path)))


def _step(holder: dict[Any, Any], key: Any, path: tuple[str, ...]) -> str:
    """What says most about the value under a key."""
    if key == "name" and holder.get("role") in ("tool", "function", "user", "human"):
        return "tool_id" if holder["role"] in ("tool", "function") else "person name"
    label = tables.label_in(holder, key) or (path[-1] if path and tables.says_nothing(key) else None)
    return _Label(label) if label else str(key)


@once
def cells_of(passage: Passage) -> Iterable[tuple[int, Passage]]:
    """The labelled values in a text, such as the cells of its tables, each with where it starts."""
    cells = {start: Passage(value, (label,)) for label, start, value in tables.labelled_in(passage.text)}
    position = 0

    def locate(text: str, spot: Spot) -> str:
        nonlocal position
        cell = Passage(text, spot.keys)
        if cell.text and (start := passage.text.find(cell.text, position)) >= 0:
            position = start + len(cell.text)
            if spot.is_cell:
                cells[start] = cell
            elif "\n" in cell.text and len(cell.text) < len(passage.text):
                cells.update((start + at, inner) for at, inner in cells_of(cell))
        return text

    if "[" in passage.raw or "{" in passage.raw:
        rewrite_texts(extract_json(passage.raw), locate)
    position = 0
    for table in tables.tables_in(passage.text):
        if passage.text.find(table[0][0], position) < 0:
            position = 0  # The tables of the next delimiter start from the top.
        rewrite_texts(table, locate)
    return cells.items()


def enum_values(schema: Any) -> list[str]:
    """The texts that tools offer as choices."""
    enums = (value for path, value in walk(schema) if path[-1] == "enum" and isinstance(value, list))
    return [choice for choices in enums for choice in choices if isinstance(choice, str) and choice]


Detection = tuple[Kind, Mention]
Forms = Mapping[Kind, Mapping[str, str]]
Seen = dict[tuple[str, Spot], Passage]


class Finder:
    """Searches each distinct text once. Where two kinds claim the same characters, the earlier one wins."""

    def __init__(self, kinds: Sequence[Kind], allow: Sequence[str], seen: Seen | None = None) -> None:
        """Finders that share what they have `seen` do not repeat each other's searches."""
        self.kinds = kinds
        self.names = tuple(kind for kind in kinds if isinstance(kind, Names))
        self.by_form = tuple(kind for kind in kinds if kind not in self.names)
        self._allow = allow
        self._passages = {} if seen is None else seen

    def passages(self, row: Any) -> list[Passage]:
        found = {}

        def collect(text: str, spot: Spot) -> str:
            found[text, spot] = self.passage(text, spot)
            return text

        rewrite_texts(row, collect)
        return list(found.values())

    def prepare(self, rows: Iterable[Mapping[str, Any]], on_progress: OnProgress | None = None) -> None:
        for kind in self.names:
            passages = dict.fromkeys(passage for row in rows for passage in self.passages(row))
            kind.prepare([*passages, *(cell for p in passages for _, cell in cells_of(p))], on_progress)

    def find(self, passage: Passage, choices: Sequence[str], known: Forms | None = None) -> list[Detection]:
        """What the passage gives away by itself and, given the row's `known` values, their other mentions.

        `choices` are the app's own words, such as the row's enum values, which are not names.
        """
        detections = [*_detected(passage, self.by_form), *_detected(passage, self.names)]
        for kind, aliases in (known or {}).items():
            detections += [(kind, mention) for mention in kind.find_again(passage, aliases)]
        if not detections:
            return []
        allowed = [match.span() for each in self._allowed_texts for match in find_all(each, passage.text)]
        names = [mention for kind, mention in detections if isinstance(kind, Names)]
        offered = [mention[:2] for mention in occurrences(passage.text, choices if names else ())]
        # The app's Max is not the user's Max Miller.
        others = {
            edge for name in names if not _within(name, offered) for edge in (name.start - 1, name.end + 1)
        }
        offered = [span for span in offered if others.isdisjoint(span)]
        return [
            (kind, mention)
            for kind, mention in _without_overlaps(detections, passage)
            if not any((kind.name, form) in self._allowed_values for form in kind.aliases([mention.value]))
            and not _within(mention, allowed)
            and not (isinstance(kind, Names) and _within(mention, offered))
        ]

    def replaced(self, row: Mapping[str, Any], choices: Sequence[str], known: Forms, stand_ins: Forms) -> Any:
        """A copy of the row, with its stand-in wherever a `known` value is mentioned."""

        def swap(text: str, spot: Spot) -> str:
            passage = self.passage(text, spot)
            return passage.replace(
                (start, end, kind.spell(stand_ins[kind][known[kind][value]], passage.text[start:end]))
                for kind, (start, end, value) in (self.find(passage, choices, known) if known else [])
                if value in known.get(kind, ())
            )

        return rewrite_texts(row, swap)

    def passage(self, text: str, spot: Spot) -> Passage:
        if (text, spot) not in self._passages:
            self._passages[text, spot] = Passage(text, spot.keys, is_structure=spot.is_structure)
        return self._passages[text, spot]

    @cached_property
    def _allowed_texts(self) -> list[regex.Pattern[str]]:
        return [regex.compile(regex.escape(text), regex.IGNORECASE) for text in self._allow]

    @cached_property
    def _allowed_values(self) -> set[tuple[str, str]]:
        """An allowed phone or card is allowed in any layout."""
        return {
            (kind.name, form)
            for text in self._allow
            for kind in self.by_form
            for mention in kind.detect(Passage(text, (kind.name,)))
            if mention.end - mention.start == len(text)
            for form in kind.aliases([mention.value])
        }


def _detected(passage: Passage, kinds: tuple[Kind, ...]) -> Sequence[Detection]:
    if kinds and kinds not in passage.found:
        parts = [(0, passage), *cells_of(passage)]
        passage.found[kinds] = tuple(
            (kind, Mention(at + start, at + end, value))
            for kind in kinds
            if passage.has_digit or not kind.needs_digits
            for at, part in parts
            for start, end, value in kind.detect(part)
        )
    found: Sequence[Detection] = passage.found.get(kinds, ())
    return found


def _within(mention: Mention, spans: Iterable[Sequence[int]]) -> bool:
    return any(start <= mention.start and mention.end <= end for start, end in spans)


def _without_overlaps(detections: Iterable[Detection], passage: Passage) -> list[Detection]:
    """The detections that overlap no earlier one, in the order of the text."""
    claimed = bytearray(len(passage.text))
    kept = []
    for kind, mention in detections:
        if not any(claimed[mention.start : mention.end]):
            claimed[mention.start : mention.end] = b"\1" * (mention.end - mention.start)
            kept.append((kind, mention))
    return sorted(kept, key=lambda detection: detection[1].start)
