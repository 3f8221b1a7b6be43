"""The one kind of error that users see, and the wording that its messages share."""

import difflib
from collections.abc import Iterable, Sequence


class RegressError(Exception):
    """Something the user can mend. The message says where, what and how, and is shown with no traceback."""


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that `name` is most likely a slip for."""
    folded = {choice.casefold(): choice for choice in valid}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    return folded[close[0]] if close else None


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them when none is near."""
    choices = sorted(valid)
    if close := nearest(name, choices):
        return f"Did you mean {close!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "None is defined."


def some(names: Sequence[str], limit: int = 5) -> str:
    """The first few names, and how many were left out."""
    shown = ", ".join(names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"
