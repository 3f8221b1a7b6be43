"""The rows of a Parquet file as JSON values. A small file can hold gigabytes, so it is sized up first."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.containers.jsonstream import MAX_ROW_BYTES
from regress_pipeline.logs.rejects import UnusableError

_UNREADABLE = (ValueError, OverflowError, KeyError, pa.ArrowException)
MAX_RATIO = 10_000
"""Far above gzip's, as a log may repeat a long system prompt on every row and store it once."""
MAX_BATCH_BYTES = 64_000_000
_GRACE_VALUES = 1_000_000
_MOST_BATCH_ROWS = 64


def rows(stream: BinaryIO) -> Iterator[dict[str, Any] | UnusableError]:
    """Each row, or why it cannot be used. A file that cannot be read raises UnusableError."""
    try:
        with pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as file:
            if len(set(file.schema_arrow.names)) < len(file.schema_arrow.names):
                raise UnusableError("two columns have the same name")
            size, unpacked = stream.seek(0, os.SEEK_END), 0
            at_once = _batch_rows(stream, file.metadata, size)
            for batch in file.iter_batches(at_once, use_threads=False):
                _require_proportion(unpacked := unpacked + batch.nbytes, size)
                yield from rows_of(batch)
    except (pa.ArrowException, OSError, UnicodeDecodeError):  # Arrow's own message may quote a value.
        raise UnusableError("is cut short, damaged or not Parquet") from None


def rows_of(batch: pa.RecordBatch) -> Iterator[dict[str, Any] | UnusableError]:
    return _rows(batch.cast(pa.schema(map(_plain_field, batch.schema)), safe=False))


def _plain_field(field: pa.Field) -> pa.Field:
    """The field with times in microseconds, as Arrow would import pandas for finer ones."""
    if pa.types.is_timestamp(field.type):
        return field.with_type(pa.timestamp("us", field.type.tz and "UTC"))
    return field


def _rows(batch: pa.RecordBatch) -> Iterator[dict[str, Any] | UnusableError]:
    fits = batch.nbytes <= MAX_ROW_BYTES
    if fits:
        with suppress(*_UNREADABLE):
            yield from [json_value(row) for row in batch.to_pylist(maps_as_pydicts="strict")]
            return
    if batch.num_rows == 1:
        yield UnusableError("a value has no JSON form" if fits else f"longer than {MAX_ROW_BYTES:,} bytes")
    else:
        for index in range(batch.num_rows):
            yield from _rows(batch.take([index]))


def json_value(value: Any, listed: bool = False) -> Any:
    """A value as JSON. All items of a list get the same keys, so there a null stands for an absent one."""
    match value:
        case None | str() | int():
            return value
        case dict():
            items = (pair for pair in value.items() if not listed or pair[1] is not None)
            return {jsontext.as_text(json_value(key)): json_value(item, listed) for key, item in items}
        case list() | tuple():
            return [json_value(item, listed=True) for item in value]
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


def _batch_rows(stream: BinaryIO, metadata: pq.FileMetaData, size: int) -> int:
    """How many rows can be unpacked at once. `size` is the file's."""
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    columns = range(metadata.num_columns)
    if any(sum(group.column(c).num_values for group in groups) > max(_GRACE_VALUES, size) for c in columns):
        raise UnusableError("has a column with more values than the file has bytes")
    _require_proportion(sum(group.total_byte_size for group in groups), size)
    filled = (number for number, group in enumerate(groups) if group.num_rows)
    widest = max((_row_bytes(stream, metadata, number) for number in filled), default=1)
    # The longest value may be a rare one, so this estimate refuses only what is far out.
    _bounded(widest / _MOST_BATCH_ROWS)
    return max(1, min(_MOST_BATCH_ROWS, int(MAX_BATCH_BYTES / widest)))


def _row_bytes(stream: BinaryIO, metadata: pq.FileMetaData, number: int) -> float:
    """A row's estimated size in one group. A dictionary comes whole with the group's first row."""
    group = metadata.row_group(number)
    stored = _bounded(group.total_byte_size / group.num_rows)
    chunks = [group.column(column) for column in range(group.num_columns)]
    shared = [
        column
        for column, chunk in enumerate(chunks)
        if chunk.physical_type == "BYTE_ARRAY" and any("DICTIONARY" in name for name in chunk.encodings)
    ]
    options = {"read_dictionary": shared, "buffer_size": 1 << 20, "pre_buffer": False}
    with pq.ParquetFile(stream, metadata=metadata, **options) as file:
        first = next(file.iter_batches(1, row_groups=[number], use_threads=False), None)
    leaves = [leaf for column in first.columns for leaf in _leaves(column)] if first else []
    repeated = sum(
        (pc.max(pc.binary_length(leaf.dictionary)).as_py() or 0) * chunks[column].num_values / group.num_rows
        if column in shared and pa.types.is_dictionary(leaf.type)
        else leaf.nbytes
        for column, leaf in enumerate(leaves)
    )
    return float(1 + stored + repeated)


def _require_proportion(unpacked: int, size: int) -> None:
    if unpacked > max(MAX_BATCH_BYTES, MAX_RATIO * size):
        raise UnusableError(f"unpacks to more than {MAX_RATIO:,} times its size")


def _bounded(row_bytes: float) -> float:
    if row_bytes > MAX_BATCH_BYTES:
        raise UnusableError(f"has rows that unpack to more than {MAX_BATCH_BYTES:,} bytes")
    return row_bytes


def _leaves(array: pa.Array) -> list[pa.Array]:
    if pa.types.is_struct(array.type):
        return [leaf for index in range(array.type.num_fields) for leaf in _leaves(array.field(index))]
    return _leaves(array.values) if hasattr(array, "values") else [array]
