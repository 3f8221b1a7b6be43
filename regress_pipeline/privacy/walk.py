"""Visiting everything in a record that can spell a value: strings, keys and whole numbers."""

from collections.abc import Callable
from typing import Any

Rewrite = Callable[[str, str], str]
"""Given a text and the keys that lead to it, the text to keep."""


def rewrite_texts(value: Any, rewrite: Rewrite, keys: tuple[str, ...] = ()) -> Any:
    """A copy of `value` of the same shape and types, with every text rewritten."""
    if isinstance(value, dict):
        copy: dict[Any, Any] = {}
        for key, item in value.items():
            new_key = rewrite_texts(key, rewrite, keys)
            if new_key in copy:  # Two spellings of one value were both keys; neither entry may be lost.
                new_key = f"{new_key} ({len(copy) + 1})"
            copy[new_key] = rewrite_texts(item, rewrite, (*keys[-1:], str(key)))
        return copy
    if isinstance(value, list | tuple):
        return type(value)(rewrite_texts(item, rewrite, keys) for item in value)
    if isinstance(value, str):
        return rewrite(value, " ".join(keys))
    if isinstance(value, int | float) and 10**6 <= value < 10**19 and value == int(value):
        return type(value)(rewrite(str(int(value)), " ".join(keys)))
    return value
