"""When a turn was logged, in UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

_YEAR_3000 = 32_503_680_000
_EPOCH = datetime.fromtimestamp(0, UTC)

_CLOCK = re.compile(
    r"(?:[\s,]+(?:at )?|T)(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)?\s*([AP]M)?"
    r"\s*(?:UTC|GMT|Z)?\s*([+-]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b", re.IGNORECASE)
_DAYS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y")
_NAMED_DAYS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
_SERIAL_DAYS = (25_569, 80_000)  # A spreadsheet's count of days, from 1970 on. As an epoch, one day in 1970.


def timestamps(times: Sequence[str | float | None]) -> "pa.Array":
    """`milliseconds` of each. Arrow does it at once where all are written alike, in ISO 8601."""
    import pyarrow as pa
    import pyarrow.compute as pc

    for zone in ("UTC", None):
        with suppress(pa.ArrowException):
            micros = pa.array(times, pa.string()).cast(pa.timestamp("us", zone)).cast(pa.int64())
            if pc.all(pc.and_(pc.greater_equal(micros, 0), pc.less(micros, _YEAR_3000 * 10**6))).as_py():
                return pc.divide(micros, 1000).cast(pa.timestamp("ms"))
    return pa.array([milliseconds(time) for time in times], pa.timestamp("ms"))


def milliseconds(ts: str | float | None) -> int | None:
    """The time since the epoch, from any spelling that has one reading."""
    return _plain(standard(ts))


def _plain(ts: str | float | None) -> int | None:
    """Milliseconds from ISO 8601, which is UTC if it names no zone, or from an epoch in s, ms, us or ns."""
    if ts is None:
        return None
    if isinstance(ts, str):
        try:
            since = since_epoch(datetime.fromisoformat(ts))
        except ValueError:
            return _plain(float(ts)) if ts.replace(".", "", 1).isdecimal() else None
        return since if 0 <= since < _YEAR_3000 * 1000 else None
    for unit in (1, 1e3, 1e6, 1e9):
        if 0 <= ts / unit < _YEAR_3000:
            return round(ts / unit * 1000)
    return None


def since_epoch(time: datetime) -> int:
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // timedelta(milliseconds=1)


def standard(value: Any) -> Any:
    """A time as ISO 8601 or an epoch, or None if it has no single reading, as 01/02/2024 has none."""
    if isinstance(value, str):
        value = value.strip()
        if len(value) > 60:
            return None
        if re.fullmatch(r"\d{5}([.,]\d+)?", value):
            value = float(value.replace(",", "."))
    if isinstance(value, int | float) and _SERIAL_DAYS[0] <= value < _SERIAL_DAYS[1]:
        return (datetime(1899, 12, 30) + timedelta(seconds=round(value * 86_400))).isoformat()
    if not isinstance(value, str) or _plain(value) is not None:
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
