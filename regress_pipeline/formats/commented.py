"""Data with comments, as `yaml_writing` writes it."""

from typing import Any

from msgspec import Struct


class Commented(Struct, frozen=True):
    """A list's item or a key's value, with a comment. A sentence goes above it, and a phrase beside it."""

    value: Any
    comment: str
    suggested: bool = False
    """If true, the value is commented out."""


def plain(value: Any) -> Any:
    """A copy of the data as it will be read back, without comments and suggestions."""
    if isinstance(value, Commented):
        return plain(value.value)
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items() if not is_suggested(inner)}
    return [plain(item) for item in value if not is_suggested(item)] if isinstance(value, list) else value


def is_suggested(value: Any) -> bool:
    return isinstance(value, Commented) and value.suggested
