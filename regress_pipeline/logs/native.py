"""Our own log format: a turn a line, as JSON. A turn's position is its line's byte offset."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO

import msgspec
from pydantic import ValidationError

from regress_pipeline.logs.files import LogFile
from regress_pipeline.logs.outline import Outline, outline_of
from regress_pipeline.logs.rejects import Rejects, UnusableError
from regress_pipeline.logs.turn import Turn
from regress_pipeline.storage import jsontext

MAX_LINE_BYTES = 16_000_000

_decode = msgspec.json.Decoder().decode


class NativeReader:
    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[tuple[int, int, Outline]]:
        with file.open() as stream:
            end = 0
            for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""), start=1):
                start, end = end, end + len(line)
                if len(line) > MAX_LINE_BYTES:
                    end = _skip_rest(stream, line)
                    rejects.add(f"longer than {MAX_LINE_BYTES:,} bytes", file.name, number)
                    continue
                try:
                    if outline := _outline(line):
                        yield number, start, outline
                except UnusableError as cause:
                    rejects.add(str(cause), file.name, number)

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        with file.open() as stream:
            for position in positions:
                stream.seek(position)
                try:
                    yield _turn(stream.readline(MAX_LINE_BYTES))
                except UnusableError:
                    raise file.changed() from None


def _skip_rest(stream: BinaryIO, part: bytes) -> int:
    while part and not part.endswith(b"\n"):
        part = stream.readline(MAX_LINE_BYTES)
    return stream.tell()


def _outline(line: bytes) -> Outline | None:
    """None for a blank line. Ordinary lines skip `Turn`, which is far slower but judges all the others."""
    brackets = len(line) - len(line.replace(b"{", b"").replace(b"[", b""))  # Twice as fast as count().
    if brackets <= jsontext.MAX_DEPTH:
        try:
            return msgspec.convert(_decode(line), Outline)
        except (msgspec.DecodeError, ValueError):
            pass
    return outline_of(_turn(line)) if line.removeprefix(BOM_UTF8).strip() else None


def _turn(line: bytes) -> Turn:
    try:
        record = jsontext.loads(line.decode("utf-8-sig"), nan_as_null=True)
    except UnicodeDecodeError:
        raise UnusableError("not UTF-8 text") from None
    except jsontext.JsonError as error:
        if b"\0" in line:  # As in UTF-16.
            raise UnusableError("not UTF-8 text") from None
        raise UnusableError(str(error) if str(error).startswith("nested") else "not JSON") from None
    if not isinstance(record, dict):
        raise UnusableError("not a JSON object")
    try:
        return Turn.model_validate(record)
    except ValidationError as error:
        first = error.errors()[0]
        missing = first["type"] == "missing" and len(first["loc"]) == 1
        raise UnusableError(f"`{first['loc'][0]}` is {'missing' if missing else 'malformed'}") from None
