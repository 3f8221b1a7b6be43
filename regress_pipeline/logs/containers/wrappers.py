"""A record inside another system's wrapper, or after the prefix of a line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from regress_pipeline.logs.containers import jsonstream
from regress_pipeline.logs.rejects import NO_RECORD, UnusableError

LINE = "line"
"""The value of `logs.record` for JSON that ends a line of text."""

_OPENING = re.compile(rb'\{\s*"')
_MOST_OPENINGS = 5
_DEEPEST = 4


def after_prefix(data: bytes) -> dict[str, Any]:
    starts = [found.start() for found in islice(_OPENING.finditer(data), _MOST_OPENINGS)]
    if not starts:
        raise UnusableError(NO_RECORD)
    for start in starts:
        with suppress(UnusableError):
            return jsonstream.parse(data[start:])
    return jsonstream.parse(data[starts[0] :])


def wrapped(value: Any, path: str) -> list[Any]:
    """What stands at a dotted path, in every item of each list on the way."""
    if isinstance(value, list):
        return [found for item in value for found in wrapped(item, path)]
    if not path or not isinstance(value, dict):
        return [None if path else value]
    key, _, rest = (path, "", "") if path in value else path.partition(".")
    return wrapped(value.get(key), rest)


def record_in(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    return after_prefix(value.encode(errors="surrogatepass") if isinstance(value, str) else b"")


def paths_in(value: Any, depth: int = 0) -> Iterator[str]:
    """Where a record might be, the shortest paths of each key first."""
    for item in value[:50] if isinstance(value, list) else [value]:
        for key, inner in item.items() if isinstance(item, dict) and depth < _DEEPEST else ():
            if isinstance(inner, dict | list) or (isinstance(inner, str) and "{" in inner):
                yield key
                yield from (f"{key}.{path}" for path in paths_in(inner, depth + 1))
