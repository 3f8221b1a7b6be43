"""When a turn was logged, in UTC."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

_YEAR_3000 = 32_503_680_000
_EPOCH = datetime.fromtimestamp(0, UTC)


def timestamps(times: Sequence[str | float | None]) -> pa.Array:
    """`milliseconds` of each. Arrow does it at once where all are written alike, in ISO 8601."""
    for zone in ("UTC", None):
        with suppress(pa.ArrowException):
            micros = pa.array(times, pa.string()).cast(pa.timestamp("us", zone)).cast(pa.int64())
            if pc.all(pc.and_(pc.greater_equal(micros, 0), pc.less(micros, _YEAR_3000 * 10**6))).as_py():
                return pc.divide(micros, 1000).cast(pa.timestamp("ms"))
    return pa.array([milliseconds(time) for time in times], pa.timestamp("ms"))


def milliseconds(ts: str | float | None) -> int | None:
    """From ISO 8601, which is UTC if it names no zone, or from an epoch in s, ms, us or ns."""
    if ts is None:
        return None
    if isinstance(ts, str):
        try:
            since = since_epoch(datetime.fromisoformat(ts))
        except ValueError:
            return milliseconds(float(ts)) if ts.replace(".", "", 1).isdecimal() else None
        return since if 0 <= since < _YEAR_3000 * 1000 else None
    for unit in (1, 1e3, 1e6, 1e9):
        if 0 <= ts / unit < _YEAR_3000:
            return round(ts / unit * 1000)
    return None


def since_epoch(time: datetime) -> int:
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // timedelta(milliseconds=1)
