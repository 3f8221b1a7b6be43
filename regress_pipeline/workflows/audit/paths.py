"""Places in a JSON value, and copies of it that differ in one place."""

import json
import re
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import ABSENT

Path = tuple[str | int, ...]

_OPENING = re.compile(r"[\[{]")
_MOST_OPENINGS = 50
_LAYOUTS: list[dict[str, Any]] = [
    {},
    {"indent": 2},
    {"separators": (",", ":")},
    {"indent": 4},
    {"indent": "\t"},
]


def walk(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every place inside a value."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key), inner
            yield from walk(inner, (*path, key))


def leaves(value: Any) -> Iterator[tuple[Path, Any]]:
    return ((path, inner) for path, inner in walk(value) if isinstance(inner, str | int | float))


def keys_of(path: Path) -> tuple[str, ...]:
    """Without its indexes, so that the items of a list are one place."""
    return tuple(key for key in path if isinstance(key, str))


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def with_value(value: Any, path: Path, new: Any) -> Any:
    """A copy with `new` at the path. ABSENT removes what is there."""
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = with_value(value[path[0]], path[1:], new)
    if copy[path[0]] is ABSENT:
        del copy[path[0]]
    return copy


def rewritten(text: str, old: Any, new: Any) -> str:
    """The text with one JSON value in place of another, in the same wrapping and layout.

    A new layout would be a second change, which a check on the raw text might take for the first.
    """
    for opening in islice(_OPENING.finditer(text), _MOST_OPENINGS):
        try:
            found, end = jsontext.value_at(text, start := opening.start())
        except jsontext.JsonError:
            continue
        if jsontext.same(found, old):
            styles = (layout | {"ensure_ascii": only} for only, layout in product((False, True), _LAYOUTS))
            style = next(
                (s for s in styles if json.dumps(old, **s) == text[start:end]), {"ensure_ascii": False}
            )
            return text[:start] + json.dumps(new, **style) + text[end:]
    return text
