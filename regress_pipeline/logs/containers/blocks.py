"""A file's lines, measured a block at a time, so that little is left to do for each."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from regress_pipeline.formats.jsontext import MAX_DEPTH
from regress_pipeline.logs.sources.files import LogFile

_BLOCK_BYTES = 1 << 18
_MAX_DIGITS = 4300
_DIGIT_STEP = 128


@dataclass(frozen=True)
class Block:
    data: bytes
    first_line: int
    offset: int
    bounds: NDArray[np.int64]
    """Where in `data` each line starts, and where the last one ends."""
    plain: NDArray[np.bool_]
    """A plain line is UTF-8, and can be neither too deeply nested nor hold a number too long for Python.

    Those are what a parser overlooks in the fields that it skips.
    """

    def lines(self) -> list[bytes]:
        return io.BytesIO(self.data).readlines()

    @property
    def is_braced(self) -> bool:
        """Whether each line starts with `{` and ends with `}`. No JSON value then runs over two."""
        octets = np.frombuffer(self.data, np.uint8)
        ends = self.bounds[1:] - 1
        for ending in b"\n\r":
            ends = np.maximum(ends - (octets[ends] == ending), 0)
        return bool(((octets[self.bounds[:-1]] == ord("{")) & (octets[ends] == ord("}"))).all())


def blocks_of(file: LogFile, max_line_bytes: int) -> Iterator[Block]:
    """Up to the line that the file ended in when it was found. A line far over the limit is cut short."""
    with file.open() as stream:
        number = 1
        while (offset := stream.tell()) < file.size:
            block = _measured(_whole_lines(stream, file, max_line_bytes), number, offset, max_line_bytes)
            number += len(block.plain)
            yield block
            del block  # The next one then reuses its memory, which the processor still has in its cache.


def _whole_lines(stream: BinaryIO, file: LogFile, max_line_bytes: int) -> bytes:
    data = stream.read(min(_BLOCK_BYTES, file.size - stream.tell()))
    if not data:
        raise file.changed()
    return data if data.endswith(b"\n") else data + _rest_of_line(stream, max_line_bytes)


def _measured(data: bytes, first_line: int, offset: int, max_line_bytes: int) -> Block:
    octets = np.frombuffer(data, np.uint8)
    bounds = np.fromiter(accumulate(map(len, io.BytesIO(data)), initial=0), np.int64)
    longest = min(_MAX_DIGITS, max_line_bytes) if _may_hold_long_number(octets) else max_line_bytes
    plain = (_most_brackets(octets, bounds) <= MAX_DEPTH) & (bounds[1:] - bounds[:-1] <= longest)
    return Block(data, first_line, offset, bounds, plain & _is_utf8(data))


def _rest_of_line(stream: BinaryIO, limit: int) -> bytes:
    rest = part = stream.readline(limit)
    while len(part) == limit and not part.endswith(b"\n"):
        part = stream.readline(limit)
    return rest


def _may_hold_long_number(octets: NDArray[np.uint8]) -> bool:
    """Such a number would show in a sample of the bytes."""
    are_digits = octets[::_DIGIT_STEP] - ord("0") < 10
    return b"\1" * (_MAX_DIGITS // _DIGIT_STEP) in are_digits.tobytes()


def _most_brackets(octets: NDArray[np.uint8], bounds: NDArray[np.int64]) -> NDArray[np.uint64]:
    """No fewer than each line opens. They are counted by 64 bytes, so a neighbour's may count too."""
    opening = np.packbits(octets | 0x20 == ord("{"))  # That bit is all that `[` lacks.
    words = np.zeros(len(opening) // 8 + 2, np.uint64)
    words[1:].view(np.uint8)[: len(opening)] = opening
    before: NDArray[np.uint64] = np.bitwise_count(words).cumsum()
    return before[(bounds[1:] + 63) // 64] - before[bounds[:-1] // 64]


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
