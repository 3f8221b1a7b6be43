"""Visiting everything in a row that can spell a value: strings, keys and whole numbers."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import regex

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


Rewrite = Callable[[str, Spot], str]


def rewrite_texts(value: Any, rewrite: Rewrite, path: tuple[str, ...] = ()) -> Any:
    """A copy of `value` of the same shape and types, with every text rewritten."""
    if isinstance(value, dict):
        copy: dict[Any, Any] = {}
        for key, item in value.items():
            if isinstance(key, str):
                new_key = rewrite(key, Spot(path[-2:], bool(_PLAIN_KEY.fullmatch(key))))
            else:
                new_key = rewrite_texts(key, rewrite, path)
            if new_key in copy:  # Two spellings of one value were both keys; neither entry may be lost.
                new_key = f"{new_key} ({len(copy) + 1})"
            names_a_tool = key == "name" and value.get("role") in ("tool", "function")
            copy[new_key] = rewrite_texts(item, rewrite, (*path, "tool_id" if names_a_tool else str(key)))
        return copy
    if isinstance(value, list | tuple):
        return type(value)(rewrite_texts(item, rewrite, path) for item in value)
    if isinstance(value, str):
        return rewrite(value, Spot(path[-2:], bool(_STRUCTURE.fullmatch("/".join(path)))))
    if isinstance(value, int | float) and 1000 <= value < 10**19 and value == int(value):
        return type(value)(rewrite(str(int(value)), Spot(path[-2:], is_structure=False)))
    return value


def enum_values(schema: Any) -> Iterator[str]:
    """The texts that tools offer as choices."""
    if isinstance(schema, dict):
        if isinstance(choices := schema.get("enum"), list):
            yield from (choice for choice in choices if isinstance(choice, str) and choice)
        schema = list(schema.values())
    if isinstance(schema, list):
        for item in schema:
            yield from enum_values(item)
