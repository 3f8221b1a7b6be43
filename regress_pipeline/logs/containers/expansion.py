"""How much a Parquet file unpacks to, judged before its rows are read: a small file can hold gigabytes."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from regress_pipeline.logs.rejects import UnusableError

MAX_RATIO = 10_000
"""Far above gzip's, as a log may repeat a long system prompt on every row and store it once."""
MAX_BATCH_BYTES = 64_000_000
_GRACE_VALUES = 1_000_000
_MOST_BATCH_ROWS = 64


def batch_rows(stream: BinaryIO, metadata: pq.FileMetaData, size: int) -> int:
    """How many rows can be unpacked at once. `size` is the file's."""
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    columns = range(metadata.num_columns)
    if any(sum(group.column(c).num_values for group in groups) > max(_GRACE_VALUES, size) for c in columns):
        raise UnusableError("has a column with more values than the file has bytes")
    require_proportion(sum(group.total_byte_size for group in groups), size)
    filled = (number for number, group in enumerate(groups) if group.num_rows)
    widest = max((_row_bytes(stream, metadata, number) for number in filled), default=1)
    # The longest value may be a rare one, so this estimate refuses only what is far out.
    _bounded(widest / _MOST_BATCH_ROWS)
    return max(1, min(_MOST_BATCH_ROWS, int(MAX_BATCH_BYTES / widest)))


def _row_bytes(stream: BinaryIO, metadata: pq.FileMetaData, number: int) -> float:
    """An estimate for one row group. A dictionary stores a value once, and comes whole with the first row."""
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


def require_proportion(unpacked: int, size: int) -> None:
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
