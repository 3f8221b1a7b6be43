"""Regular expressions that stop with an error, rather than let unchecked text through."""

import regex

from regress_pipeline.errors import RegressError

TIMEOUT_SECONDS = 60.0


def pattern(source: str) -> regex.Pattern[str]:
    """Compile a verbose pattern that ignores case and may use set operations."""
    # Full case folding (ß as ss) is on by default, and slows every search.
    return regex.compile(f"(?-f:{source}\n)", regex.VERSION1 | regex.VERBOSE | regex.IGNORECASE)


def find_all(compiled: regex.Pattern[str], text: str) -> list[regex.Match[str]]:
    """Every match in a text of any length."""
    try:
        return list(compiled.finditer(text, timeout=TIMEOUT_SECONDS))
    except TimeoutError:
        raise RegressError(
            f"Searching a logged text of {len(text):,} characters for personal data took more than "
            f"{TIMEOUT_SECONDS:g} seconds, so it cannot be called clean. Shorten or remove that turn."
        ) from None
