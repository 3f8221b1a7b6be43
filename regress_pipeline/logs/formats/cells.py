"""Times, numbers and lists as a table's cells spell them."""

import ast
import re
import warnings
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any

from regress_pipeline.logs.times import milliseconds
from regress_pipeline.storage import jsontext

_NOTHING = frozenset(
    {"", "-", "null", "none", "nan", "inf", "infinity", "nat", "na", "n/a", "#n/a", "<na>", "\\n"}
)
_MAX_LITERAL_CHARACTERS = 200_000  # Python's parser needs far more memory than the text does.

_CLOCK = re.compile(
    r"(?:[\s,]+(?:at )?|T)(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)?\s*([AP]M)?"
    r"\s*(?:UTC|GMT|Z)?\s*([+-]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b", re.IGNORECASE)
_DAYS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y")
_NAMED_DAYS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
_SERIAL_DAYS = (25_569, 80_000)  # A spreadsheet's count of days, from 1970 on. As an epoch, one day in 1970.


def is_empty(value: Any) -> bool:
    """For a cell that holds no free text, where `NULL` can only be an export's word for nothing."""
    return value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def structure(text: str) -> Any:
    """JSON, or a list as pandas writes one. Anything else stays text."""
    with suppress(jsontext.JsonError):
        return jsontext.loads(text, nan_as_null=True)
    if text.lstrip().startswith("[") and len(text) <= _MAX_LITERAL_CHARACTERS:
        faults = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
        with suppress(*faults), warnings.catch_warnings(action="ignore"):  # A warning would quote the cell.
            return jsontext.loads(jsontext.dumps(ast.literal_eval(text.strip())))
    return text


def tags(text: str) -> Any:
    if text.lstrip().startswith("["):
        return found if isinstance(found := structure(text), list) else {}  # Malformed, rather than one tag.
    return [tag.strip() for tag in re.split(r"[,;|\n]", text) if tag.strip()]


def number(text: str) -> float | str:
    """With a decimal point or comma, and grouped or not. `1,234` could be either, and stays text."""
    plain = re.sub(r"[\s'’]", "", text).removesuffix("ms")
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,}", plain):
        plain = plain.replace(",", "")
    elif re.fullmatch(r"\d{1,3}(\.\d{3})+,\d+|\d+,\d+", plain) and not re.fullmatch(
        r"[1-9]\d?\d?,\d{3}", plain
    ):
        plain = plain.replace(".", "").replace(",", ".")
    return float(plain) if re.fullmatch(r"\d{1,20}(\.\d*)?([eE][+-]?\d\d?)?", plain) else text


def time(value: Any) -> Any:
    """A time that `times` can read, or None if it has no single reading, as 01/02/2024 has none."""
    if isinstance(value, str):
        value = value.strip()
        if len(value) > 60:
            return None
        if re.fullmatch(r"\d{5}([.,]\d+)?", value):
            value = float(value.replace(",", "."))
    if isinstance(value, int | float) and _SERIAL_DAYS[0] <= value < _SERIAL_DAYS[1]:
        return (datetime(1899, 12, 30) + timedelta(seconds=round(value * 86_400))).isoformat()
    if not isinstance(value, str) or milliseconds(value) is not None:
        return value
    clock = _CLOCK.search(value)
    if not (day := _day(value[: clock.start()] if clock else value)):
        return None
    hour, minute, second, half, zone = clock.groups("") if clock else ("0", "00", "", "", "")
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    try:
        return datetime.fromisoformat(f"{day}T{hours:02}:{minute}{second}{zone}").isoformat()
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def _day(text: str) -> date | None:
    words = " ".join(re.findall(r"\w+", _WEEKDAY.sub("", text)))
    dotted = re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d{4}", text)  # Where dots are used, the day comes first.
    readings = set()
    for form in ("%d %m %Y",) if dotted else _DAYS + _NAMED_DAYS:
        with suppress(ValueError):
            readings.add(datetime.strptime(words, form).date())
    return readings.pop() if len(readings) == 1 else None
