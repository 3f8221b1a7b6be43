"""The one kind of error that users see, and the wording that its messages share."""

import difflib
import math
import os
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path


class RegressError(Exception):
    """Something the user can mend. The message says where, what and how, and is shown with no traceback."""


class FileError(RegressError):
    """A fault in a file. Its `fix` is for a file that users write, and a caller may know a better one."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem, self.fix = problem, fix

    def __str__(self) -> str:
        return f"{self.problem} {self.fix}"


class PlacedError(RegressError):
    """A fault at one place of a user's file, for a caller that lists places and causes apart."""

    def __init__(self, where: object, cause: str) -> None:
        super().__init__(str(where), cause)
        self.where, self.cause = str(where), cause

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}"


class LogSettingsError(RegressError):
    """Logs that other settings under `logs` might make readable."""


class NameModelError(RegressError):
    """The model that finds people's names cannot be loaded."""


def with_fix(error: RegressError, fix: str) -> RegressError:
    """The error with this fix in place of its own, or after it where the two are not kept apart."""
    return FileError(error.problem, fix) if isinstance(error, FileError) else RegressError(f"{error}\n{fix}")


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


def dollars(amount: float, decimals: int = 4) -> str:
    """An amount that is too small for so many decimals gets two significant digits."""
    if 0 < amount < 10 ** (1 - decimals):
        decimals = 1 - math.floor(math.log10(amount))
    return f"${amount:.{decimals}f}"


def describe(error: Exception) -> str:
    """An error as users see it. An unforeseen one may quote a log or a key, so only its place shows."""
    if isinstance(error, RegressError):
        return str(error)
    if os.environ.get("REGRESS_DEBUG"):
        return "".join(traceback.format_exception(error))
    if isinstance(error, MemoryError):
        return "The run is out of memory. Free some, or split the dataset, and run again."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'A file'}: {error.strerror}. Check the path, permissions and free space."
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Unexpected {type(error).__name__} in {Path(place.filename).name}:{place.lineno}. "
        "This is a bug in regress-pipeline; set REGRESS_DEBUG=1 to see the details."
    )
