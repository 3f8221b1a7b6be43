"""Where two JSON values differ, in words that a person can act on."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.equality import Equality
from regress_pipeline.formats.paths import ABSENT, JsonPath, show_path

_SHOWN = 80
_MOST_CODE_POINTS = 4
_PLAIN = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u2212\u00b5", "'''\"\"-\u03bc", "\ufe0e\ufe0f")
_TWINNED = "ABCEHIJKMNOPSTXYZaceijopsxy"
"""The Latin letters that have a Greek or Cyrillic twin."""


class Difference(Struct, frozen=True):
    path: JsonPath
    before: Any
    after: Any

    def excerpts(self) -> tuple[Any, Any]:
        """The two values. Long texts start near where they part, as cut short they could read alike."""
        before, after = self.before, self.after
        if isinstance(before, str) and isinstance(after, str):
            shared = next((i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
            shared = min(len(before), len(after)) if shared is None else shared
            if shared > _SHOWN // 2 and max(len(before), len(after)) > _SHOWN:
                before, after = ("…" + text[shared - _SHOWN // 4 :] for text in (before, after))
        return before, after

    def code_points(self, between: str) -> str:
        """What to add after two values that look alike."""
        if not look_alike(self.before, self.after):
            return ""
        return f" ({_code_points(self.before, self.after)}{between}{_code_points(self.after, self.before)})"

    def __str__(self) -> str:
        change = " -> ".join(map(show, self.excerpts())) + self.code_points(" -> ")
        return f"{place}: {change}" if (place := show_path(self.path)) else change


def differences(
    before: Any, after: Any, path: JsonPath = (), rules: Equality | None = None
) -> Iterator[Difference]:
    """Where two values differ. Key order, a number's spelling and a UUID's case never count."""
    return (Difference(*found) for found in (rules or Equality()).unequal(before, after, path))


def look_alike(before: Any, after: Any) -> bool:
    """Whether they are two texts that a reader could not tell apart."""
    if not (isinstance(before, str) and isinstance(after, str)) or (before + after).isascii():
        return False
    old, new = _as_seen(before), _as_seen(after)
    return len(old) == len(new) and all(a == b or _may_pass_for(a, b) for a, b in zip(old, new, strict=True))


def _as_seen(text: str) -> str:
    signs = unicodedata.normalize("NFC", text).translate(_PLAIN)
    drawn = ((sign, unicodedata.category(sign)) for sign in signs)
    return "".join({"Cf": "", "Zs": " ", "Pd": "-"}.get(category, sign) for sign, category in drawn)


def _may_pass_for(one: str, other: str) -> bool:
    latin, foreign = sorted((one, other))
    return latin in _TWINNED and unicodedata.name(foreign, "").startswith(("CYRILLIC", "GREEK"))


def _code_points(text: str, other: str) -> str:
    """The code points of the characters that only this text has."""
    points = [f"U+{ord(sign):04X}" for sign in Counter(text) - Counter(other)]
    return " ".join(points[:_MOST_CODE_POINTS]) or "nothing"


def show(value: Any) -> str:
    """A value on one short line. Text is quoted, so that '1' and 1 read differently."""
    if value is ABSENT:
        return "absent"
    return repr(clip(value, _SHOWN)) if isinstance(value, str) else clip(jsontext.dumps(value), _SHOWN)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
