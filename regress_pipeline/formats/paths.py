"""Paths into JSON values: following one, listing them all, and writing one out."""

from collections.abc import Iterator
from typing import Any

JsonPath = tuple[str | int, ...]
"""The keys and list indexes that lead to a value."""

ABSENT: Any = object()
"""What stands where a path leads nowhere. It differs from null."""


def split_path(path: str) -> tuple[str, ...]:
    """The keys of a path as users write it, such as `order.items.0.sku`."""
    return tuple(path.split("."))


def at_path(value: Any, path: str) -> Any:
    """The value at a key, or at a dotted path; else ABSENT."""
    if isinstance(value, dict) and path in value:
        return value[path]
    for key in split_path(path):
        if isinstance(value, dict):
            value = value.get(key, ABSENT)
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return ABSENT
    return value


def dotted(path: JsonPath) -> str:
    """A path as `at_path` reads it: `items.0.sku`."""
    return ".".join(map(str, path))


def show_path(path: JsonPath, *, indexes: bool = True) -> str:
    """A path as messages have it: `items[0].sku`, or without indexes `items[].sku`."""
    steps = (f"[{key if indexes else ''}]" if isinstance(key, int) else f".{key}" for key in path)
    return "".join(steps).removeprefix(".")


def walk(value: Any, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Any]]:
    """Every place inside a value."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key), inner
            yield from walk(inner, (*path, key))


def leaves(value: Any) -> Iterator[tuple[JsonPath, Any]]:
    return ((path, inner) for path, inner in walk(value) if isinstance(inner, str | int | float))


def keys_of(path: JsonPath) -> tuple[str, ...]:
    """A path without its indexes, so that the items of a list are one place."""
    return tuple(key for key in path if isinstance(key, str))


def with_value(value: Any, path: JsonPath, new: Any) -> Any:
    """A copy with `new` at the path. ABSENT removes what is there."""
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = with_value(value[path[0]], path[1:], new)
    if copy[path[0]] is ABSENT:
        del copy[path[0]]
    return copy


def listed(value: Any) -> list[Any]:
    """A value where a list is expected: a single one is a list of one, and null a list of none."""
    return value if isinstance(value, list) else [] if value is None else [value]
