"""A remote object as a file, read by byte ranges and held only in memory."""

import io
import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

Download = Callable[[int, int], bytes]
"""The bytes from a start up to an end."""

_SMALL_OBJECT = 1 << 20
_LEAST = 1 << 15
_MOST = 1 << 23
_HELD = 40 << 20
"""More than the readers look ahead before they rewind."""


class RangedFile(io.RawIOBase):
    def __init__(self, identity: Hashable, size: int, download: Download) -> None:
        """`identity` must change with the object's content."""
        self._window, self._size, self._download = _window_on(identity), size, download
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:
            return 0
        data = self._window.read(self._at, len(buffer), self._size, self._download)
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


class _Window:
    """One run of an object's bytes. Requests grow while reading goes straight on, and shrink at a jump."""

    def __init__(self) -> None:
        self._start, self._data = 0, bytearray()
        self._lock = threading.Lock()

    def read(self, at: int, wanted: int, size: int, download: Download) -> bytearray:
        with self._lock:
            end = self._start + len(self._data)
            if not self._start <= at < end:
                run = len(self._data) if at == end else 0
                ahead = max(_LEAST, min(_MOST, max(wanted, run)))
                first, last = (0, size) if size <= _SMALL_OBJECT else (at, min(size, at + ahead))
                data = download(first, last)
                if first == end and run < _HELD:
                    self._data += data
                else:
                    self._start, self._data = first, bytearray(data)
            return self._data[at - self._start : at - self._start + wanted]


@lru_cache(maxsize=1)
def _window_on(identity: Hashable) -> _Window:
    """A log is opened several times in a row, to tell its container and its format, and then to read it."""
    return _Window()
