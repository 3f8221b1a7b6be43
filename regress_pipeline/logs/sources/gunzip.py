"""A gzipped log, unpacked as it is read."""

import gzip
import io
import zlib
from typing import Any, BinaryIO

from regress_pipeline.errors import RegressError
from regress_pipeline.logs.sources.files import LogFile

MAX_GZIP_RATIO = 500
"""Deflate cannot go far past 1,000, which takes a run of one character."""
_GZIP_GRACE_BYTES = 32_000_000


class Gunzipped(io.RawIOBase):
    """Ends where the data is damaged, as a log that is still being written is, and refuses a bomb."""

    def __init__(self, raw: BinaryIO, file: LogFile) -> None:
        self._raw, self._file = raw, file
        self.seek(0)
        # Unpacking is far quicker than parsing, so look ahead before any row is parsed.
        while self.tell() <= _GZIP_GRACE_BYTES and self.read(1 << 16):
            pass
        self.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._unpacked

    def seek(self, offset: int, whence: int = 0) -> int:
        assert (offset, whence) == (0, 0), "only rewinds"
        self._raw.seek(0)
        self._gzip = gzip.GzipFile(fileobj=self._raw, mode="rb")
        self._unpacked = 0
        self.damaged = False
        return 0

    def readinto(self, buffer: Any) -> int:
        try:
            size = 0 if self.damaged else self._gzip.readinto1(memoryview(buffer)[: 1 << 16])
        except (EOFError, zlib.error, gzip.BadGzipFile):
            size, self.damaged = 0, True
        self._unpacked += size
        if self._unpacked > max(_GZIP_GRACE_BYTES, MAX_GZIP_RATIO * self._raw.tell()):
            raise RegressError(
                f"{self._file.path}: unpacks to more than {MAX_GZIP_RATIO} times its size. "
                "If it really is a log, unpack it first."
            )
        return size
