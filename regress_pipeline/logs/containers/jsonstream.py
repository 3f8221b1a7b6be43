"""A stream of JSON cut into its rows' bytes, so that a damaged row costs only itself."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.rejects import UnusableError

MAX_ROW_BYTES = 16_000_000

# An array of objects, or an object that goes on over several lines. Anything else is a row a line.
_DOCUMENT = re.compile(
    rb"(?:\s*+(?://|#|```)[^\n]*\n)*+"  # A comment above it is one bad line, not the start of many.
    rb'\s*(?:\[\s*[{\]]|\[[ \t]*\r?\n|\{(?:[^\n]*[,{\[])?[ \t]*\r?\n\s*")'
)
_BETWEEN = re.compile(rb"[\s,\[\]]*+")
_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
_TO_BRACE = re.compile(rb'(?:[^"{}]++|%s)*+' % _STRING)
_SCALAR = re.compile(rb"%s|[^,{\n]++" % _STRING)
_INDENT = re.compile(rb"\n([ \t]*)\Z")


def is_document(head: bytes) -> bool:
    return bool(_DOCUMENT.match(head.removeprefix(BOM_UTF8)))


def parse(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_ROW_BYTES:
        raise UnusableError(f"longer than {MAX_ROW_BYTES:,} bytes")
    try:
        row = jsontext.loads(data, nan_as_null=True)
    except UnicodeDecodeError:
        raise UnusableError("not UTF-8 text") from None
    except jsontext.TooDeepError as error:
        raise UnusableError(str(error)) from None
    except jsontext.JsonError:
        if b"\0" in data:  # As in UTF-16.
            raise UnusableError("not UTF-8 text") from None
        if re.search(rb"\}\r+\{", data):
            raise UnusableError("records have a carriage return between them, and no line feed") from None
        raise UnusableError("not JSON") from None
    if not isinstance(row, dict):
        raise UnusableError("not a JSON object")
    return row


def lines(stream: BinaryIO) -> Iterator[tuple[int, int, bytes]]:
    """Each line that is not blank, after its number and its byte offset.

    A line past the limit is cut just after it, so that it is never held whole.
    """
    read = partial(stream.readline, MAX_ROW_BYTES + 1)
    end = 0
    for number, line in enumerate(iter(read, b""), start=1):
        start, end, part = end, end + len(line), line
        while len(part) > MAX_ROW_BYTES and not part.endswith(b"\n"):
            end += len(part := read())
        if line := line if len(line) > MAX_ROW_BYTES else line.removeprefix(BOM_UTF8).strip():
            yield number, start, line


class _Window:
    """The stream's next bytes: more than a row may have, unless the stream ends first."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.data = stream.read(MAX_ROW_BYTES + 1024).removeprefix(BOM_UTF8)
        self.at = 0
        self.line = 1

    def advance(self, to: int) -> None:
        self.line += self.data.count(b"\n", self.at, to)
        self.at = to
        if len(self.data) - to <= MAX_ROW_BYTES and (more := self._stream.read(MAX_ROW_BYTES + 1)):
            kept = max(0, to - 256)  # With the indentation of a row that starts here.
            self.data, self.at = self.data[kept:] + more, to - kept

    def skip_to(self, mark: bytes) -> None:
        while (found := self.data.find(mark, self.at)) < 0 and len(self.data) - self.at > MAX_ROW_BYTES:
            self.advance(len(self.data) - len(mark))
        self.advance(len(self.data) if found < 0 else found)


def members(stream: BinaryIO, name: str) -> Iterator[tuple[int, bytes]]:
    """The objects of a document, or of several in a row, each with the line where it starts."""
    window = _Window(stream)
    while window.at < len(window.data):
        data, start, line = window.data, window.at, window.line
        if (end := _past(_BETWEEN, data, start, len(data))) > start:
            window.advance(end)
            continue
        limit = min(len(data), start + MAX_ROW_BYTES + 1)
        sibling = _sibling(data, start)
        if data[start] != ord("{"):
            end = _past(_SCALAR, data, start, limit)
        else:
            end = _object_end(data, start, limit, sibling)
        if end - start > MAX_ROW_BYTES and not sibling:
            raise RegressError(  # Nothing shows where the next row starts.
                f"{name}:{line}: a record is longer than {MAX_ROW_BYTES:,} bytes. "
                "Save the log as JSON Lines, with a record on each line."
            )
        yield line, data[start:end]
        window.advance(end)
        if end - start > MAX_ROW_BYTES:
            window.skip_to(sibling)


def _past(pattern: re.Pattern[bytes], data: bytes, start: int, limit: int) -> int:
    match = pattern.match(data, start, limit)
    return match.end() if match else start


def _sibling(data: bytes, start: int) -> bytes:
    """The bytes that start the next row, if this one starts a line: a brace that is indented alike."""
    indent = _INDENT.search(data, max(0, start - 256), start)
    return indent[0] + b"{" if indent else b""


def _object_end(data: bytes, start: int, limit: int, sibling: bytes) -> int:
    """Where an object ends: after its closing brace or, if it has none, where the next row starts."""
    depth, at = 0, start
    flat = data.startswith((sibling[:-1] + b'"', b"\r" + sibling[:-1] + b'"'), start + 1)  # Nothing indented.
    while (at := _past(_TO_BRACE, data, at, limit)) < limit:
        if data[at] == ord('"'):  # A string that its line does not close.
            found = data.find(sibling or b"\n", at, limit)
            return limit if found < 0 else found
        if depth and sibling and not flat and data.endswith(sibling, start, at + 1):
            return at + 1 - len(sibling)
        depth += 1 if data[at] == ord("{") else -1
        at += 1
        if not depth:
            break
    return at
