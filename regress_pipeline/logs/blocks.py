"""A file's lines, measured a block at a time, so that little is left to do for each."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from regress_pipeline.logs.files import LogFile
from regress_pipeline.storage.jsontext import MAX_DEPTH

_BLOCK_BYTES = 1 << 18
_MAX_DIGITS = 4300


class Block(NamedTuple):
    numbers: range
    offsets: list[int]
    lines: list[bytes]
    plain: list[bool]
    """A plain line is UTF-8, and can be neither too deeply nested nor hold a number too long for Python.

    Those are what a parser overlooks in the fields that it skips.
    """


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
            lines = io.BytesIO(data).readlines()
            bounds = np.cumsum(np.fromiter(chain([0], map(len, lines)), np.int64))
            plain = _plain(data, bounds, min(_MAX_DIGITS, max_line_bytes))
            yield Block(range(number, number + len(lines)), (bounds[:-1] + offset).tolist(), lines, plain)
            number += len(lines)


def _rest_of_line(stream: BinaryIO, limit: int) -> bytes:
    rest = part = stream.readline(limit)
    while len(part) == limit and not part.endswith(b"\n"):
        part = stream.readline(limit)
    return rest


def _plain(data: bytes, bounds: np.ndarray, max_bytes: int) -> list[bool]:
    """`bounds` are where each line starts, and where the last one ends."""
    octets = np.frombuffer(data, np.uint8)
    brackets = np.flatnonzero(octets | 0x20 == ord("{"))  # That bit is all that `[` lacks.
    plain = (np.diff(np.searchsorted(brackets, bounds)) <= MAX_DEPTH) & (np.diff(bounds) <= max_bytes)
    return plain.tolist() if _is_utf8(data) else [False] * len(plain)


def _is_utf8(data: bytes) -> bool:
    """By Arrow, which unlike `decode` makes no string of it."""
    try:
        pa.array([data], pa.binary()).view(pa.string()).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
