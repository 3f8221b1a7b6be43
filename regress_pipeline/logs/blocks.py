"""A file's lines, measured a block at a time, so that little is left to do for each."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from regress_pipeline.logs.files import LogFile
from regress_pipeline.storage.jsontext import MAX_DEPTH

Block = Iterator[tuple[int, int, memoryview, bool]]
"""Each line's number, byte offset and bytes, and whether it is plain.

A plain line is UTF-8, and can be neither too deeply nested nor hold a number too long for Python.
Those are what a parser overlooks in the fields that it skips.
"""

_BLOCK_BYTES = 1 << 18
_MAX_DIGITS = 4300


def blocks_of(file: LogFile, max_line_bytes: int) -> Iterator[Block]:
    """Up to the line that the file ended in when it was found. A line far over the limit is cut short."""
    with file.open() as stream:
        number = 1
        while (offset := stream.tell()) < file.size:
            data = stream.read(min(_BLOCK_BYTES, file.size - offset))
            if not data:
                raise file.changed()
            if not data.endswith(b"\n"):
                data += _rest_of_line(stream, max_line_bytes)
            bounds, plain = _measured(data, min(_MAX_DIGITS, max_line_bytes))
            starts = bounds[:-1]
            lines = map(memoryview(data).__getitem__, map(slice, starts.tolist(), bounds[1:].tolist()))
            yield zip(
                range(number, number + len(plain)), (starts + offset).tolist(), lines, plain, strict=True
            )
            number += len(plain)


def _rest_of_line(stream: BinaryIO, limit: int) -> bytes:
    rest = part = stream.readline(limit)
    while len(part) == limit and not part.endswith(b"\n"):
        part = stream.readline(limit)
    return rest


def _measured(data: bytes, max_bytes: int) -> tuple[np.ndarray, list[bool]]:
    """Where each line starts and the last one ends, and which are plain."""
    octets = np.frombuffer(data, np.uint8)
    bounds = np.concatenate([[0], np.flatnonzero(octets[:-1] == ord("\n")) + 1, [len(data)]])
    brackets = np.flatnonzero(octets | 0x20 == ord("{"))  # That bit is all that `[` lacks.
    plain = (np.diff(np.searchsorted(brackets, bounds)) <= MAX_DEPTH) & (np.diff(bounds) <= max_bytes)
    return bounds, (plain & _is_utf8(data)).tolist()


def _is_utf8(data: bytes) -> bool:
    """By Arrow, which unlike `decode` makes no string of it."""
    try:
        pa.array([data], pa.binary()).cast(pa.string())
    except pa.ArrowInvalid:
        return False
    return True
