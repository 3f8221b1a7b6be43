"""The rows of a Parquet file as JSON values."""

import math
import os
from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.containers import expansion
from regress_pipeline.logs.containers.jsonstream import MAX_RECORD_BYTES
from regress_pipeline.logs.rejects import UnusableError

_UNREADABLE = (ValueError, OverflowError, KeyError, pa.ArrowException)


def rows(stream: BinaryIO) -> Iterator[dict[str, Any] | UnusableError]:
    """Each row, or why it cannot be used. A file that cannot be read raises UnusableError."""
    try:
        with pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as file:
            if len(set(file.schema_arrow.names)) < len(file.schema_arrow.names):
                raise UnusableError("two columns have the same name")
            schema = pa.schema(map(_plain_field, file.schema_arrow))
            size, unpacked = stream.seek(0, os.SEEK_END), 0
            at_once = expansion.batch_rows(stream, file.metadata, size)
            for batch in file.iter_batches(at_once, use_threads=False):
                expansion.require_proportion(unpacked := unpacked + batch.nbytes, size)
                yield from _rows(batch.cast(schema, safe=False))
    except (pa.ArrowException, OSError, UnicodeDecodeError):  # Arrow's own message may quote a value.
        raise UnusableError("is cut short, damaged or not Parquet") from None


def _plain_field(field: pa.Field) -> pa.Field:
    """Python's times end at microseconds, and Arrow would import pandas for finer ones."""
    if pa.types.is_timestamp(field.type):
        return field.with_type(pa.timestamp("us", field.type.tz and "UTC"))
    return field


def _rows(batch: pa.RecordBatch) -> Iterator[dict[str, Any] | UnusableError]:
    converted = None
    if batch.nbytes <= MAX_RECORD_BYTES:
        try:
            converted = [_value(row) for row in batch.to_pylist(maps_as_pydicts="strict")]
        except _UNREADABLE:
            cause = "a value has no JSON form"
    else:
        cause = f"longer than {MAX_RECORD_BYTES:,} bytes"
    if converted is not None:
        yield from converted
    elif batch.num_rows == 1:
        yield UnusableError(cause)
    else:
        for index in range(batch.num_rows):
            yield from _rows(batch.take([index]))


def _value(value: Any, listed: bool = False) -> Any:
    """Parquet gives all items of a list the same keys, so there a null stands for a key that was absent."""
    match value:
        case None | str() | int():
            return value
        case dict():
            items = (pair for pair in value.items() if not listed or pair[1] is not None)
            return {jsontext.as_text(_value(key)): _value(item, listed) for key, item in items}
        case list() | tuple():
            return [_value(item, listed=True) for item in value]
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes():  # Some writers do not mark text as such. Other bytes, such as an id, become hex.
            try:
                return value.decode()
            except UnicodeDecodeError:
                return value.hex()
    return str(value)
