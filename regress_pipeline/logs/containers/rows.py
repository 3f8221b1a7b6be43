"""A log file as rows, whatever holds them: JSON, CSV or Parquet, perhaps gzipped or in a wrapper."""

import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

from regress_pipeline.config.logs import LogColumns
from regress_pipeline.errors import RegressError, nearest
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.csv_reading import CsvFault, folded, read_rows, require_no_workbook
from regress_pipeline.logs.containers import jsonstream, parquet, queried
from regress_pipeline.logs.rejects import NO_RECORD, Rejects, UnusableError
from regress_pipeline.logs.sources import LogFile, Query

_HEAD_BYTES = 1 << 16
_GZIP = b"\x1f\x8b"
_CSV = (".csv", ".tsv")

_Rows = Iterator[tuple[int, dict[str, Any]]]

# `TRACEID` no longer shows where its words part, and lower case alone does not give `startTime`.
_COMPOUND = (
    *("trace_id", "trace_name", "trace_tags", "prompt_name", "parent_observation_id", "provided_model_name"),
    *("tool_definitions", "startTime", "endTime", "request_body", "response_body", "model_parameters"),
)

MAX_GZIP_RATIO = 500
"""Deflate cannot go far past 1,000, which takes a run of one character."""
_GZIP_GRACE_BYTES = 32_000_000

LINE = "line"
"""The value of `logs.record` for JSON that ends a line of text."""

_OPENING = re.compile(rb'\{\s*"')
_MOST_OPENINGS = 5
_DEEPEST = 4


def rows(file: LogFile, rejects: Rejects, columns: Iterable[str] = ()) -> _Rows:
    """Each row with its line, or in Parquet its number. Rows of a JSON array may share a line.

    `columns` are names, besides our own, to know a CSV file's header by. A fault that costs the whole
    file is an error: as one reject, it would pass for one lost line.
    """
    if file.record in (None, LINE):
        yield from _rows(file, rejects, columns)
        return
    for number, wrapper in _rows(file, rejects, ()):
        for value in _wrapped(wrapper, file.record or ""):
            with rejects.counting(file.name, number):
                yield number, _record_in(value)


def _rows(file: LogFile, rejects: Rejects, columns: Iterable[str]) -> _Rows:
    if isinstance(file.path, Query):
        yield from queried.rows(file, file.path, rejects)
        return
    require_no_workbook(file.path)
    with file.open() as raw:
        head = raw.read(_HEAD_BYTES)
        if _is_parquet(file, head):
            yield from _parquet(file, rejects)
            return
        raw.seek(0)
        gzipped = None
        if head.startswith(_GZIP):
            head, gzipped = _unpacked_head(raw, file), _Gunzipped(raw, file)
        stream = io.BufferedReader(gzipped, 1 << 16) if gzipped else raw
        if file.path.name.lower().removesuffix(".gz").endswith(_CSV):
            found = _csv(stream, head, file, rejects, list(columns))
        else:
            found = _json(stream, head, file, rejects)
        number = 0
        for number, row in found:
            yield number, row
        if gzipped and gzipped.damaged:
            rejects.add("the gzip data is cut short or damaged from here on", file.name, number + 1)


def is_json_lines(file: LogFile) -> bool:
    """Whether a row can be read by its byte offset: the file is JSON Lines, and not gzipped."""
    if isinstance(file.path, Query):
        return False
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    require_no_workbook(file.path)
    is_table = file.record or _is_parquet(file, head) or file.path.name.lower().endswith(_CSV)
    return not (is_table or head.startswith(_GZIP) or jsonstream.is_document(head))


def _is_parquet(file: LogFile, head: bytes) -> bool:
    return head.startswith(b"PAR1") or (bool(head) and file.path.name.lower().endswith(".parquet"))


def _json(stream: BinaryIO, head: bytes, file: LogFile, rejects: Rejects) -> _Rows:
    if file.record != LINE and jsonstream.is_document(head):
        found = jsonstream.members(stream, str(file.path))
    else:
        found = ((number, line) for number, _, line in jsonstream.lines(stream))
    for number, data in found:
        with rejects.counting(file.name, number):
            yield number, _after_prefix(data) if file.record == LINE else jsonstream.parse(data)


def _csv(stream: BinaryIO, head: bytes, file: LogFile, rejects: Rejects, columns: list[str]) -> _Rows:
    if b"\0" in head[:8]:
        raise RegressError(f"{file.path}:1: is not UTF-8 text. Save the file as CSV in UTF-8.")
    with io.TextIOWrapper(stream, "utf-8", "surrogateescape", newline="") as text:
        # A path such as `meta.route` may lead into the JSON of a column `meta`.
        expected = [*LogColumns.model_fields, *(column.partition(".")[0] for column in columns), *columns]
        aliases = None
        for row in read_rows(text, expected):
            if isinstance(row, CsvFault):
                if row.fatal:
                    raise RegressError(f"{file.path}:{row.line}: {row.cause}. {row.fix}")
                rejects.add(row.cause, file.name, row.line)
            elif any(jsontext.well_formed(cell) != cell for cell in row.cells.values()):
                rejects.add("not UTF-8 text", file.name, row.line)
            else:
                if aliases is None:
                    _require_columns(file, row.cells, columns)
                    aliases = {
                        name: typed for name, typed in _aliases(row.cells).items() if typed not in columns
                    }
                yield row.line, row.cells | {name: row.cells[typed] for name, typed in aliases.items()}


def _require_columns(file: LogFile, header: Collection[str], columns: list[str]) -> None:
    """Refuses a slip in a column's name. A file with none of the columns is just another log."""
    absent = [c for c in columns if not any(c == name or c.startswith(f"{name}.") for name in header)]
    if absent and len(absent) < len(columns):
        close = nearest(absent[0], header)
        fix = f"Did you mean {close!r}?" if close else "Mend the name, or add the column."
        raise RegressError(f"{file.path}: has no column {absent[0]!r}, which `logs` names. {fix}")


def _parquet(file: LogFile, rejects: Rejects) -> _Rows:
    try:
        with file.open(scattered=True) as stream:
            for number, row in enumerate(parquet.rows(stream), start=1):
                if isinstance(row, UnusableError):
                    rejects.add(str(row), file.name, number)
                else:
                    yield number, row
    except UnusableError as cause:
        raise RegressError(f"{file.path}: {cause}. Export it again, or leave it out.") from None


def _aliases(header: Collection[str]) -> dict[str, str]:
    """A CSV header under the names that trace formats look for. The typed ones stay, for `route_field`."""
    found = {}
    for typed in header:
        plain = re.sub(r"[\s-]+", "_", typed).lower()
        for name in (plain, *(known for known in _COMPOUND if folded(known) == folded(typed))):
            if name not in header:
                found[name] = typed
    return found


def _unpacked_head(raw: BinaryIO, file: LogFile) -> bytes:
    """Unpacking is far quicker than parsing, so this also looks ahead for a bomb before any row is parsed."""
    stream = io.BufferedReader(_Gunzipped(raw, file))
    head = stream.read(_HEAD_BYTES)
    for _ in range(_GZIP_GRACE_BYTES // _HEAD_BYTES):
        stream.read(_HEAD_BYTES)
    return head


class _Gunzipped(io.RawIOBase):
    """A gzipped log, unpacked. It ends at any damage, as in a log still being written, and refuses a bomb."""

    def __init__(self, raw: BinaryIO, file: LogFile) -> None:
        raw.seek(0)
        self._raw, self._file = raw, file
        self._gzip = gzip.GzipFile(fileobj=raw, mode="rb")
        self._unpacked = 0
        self.damaged = False

    def readable(self) -> bool:
        return True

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


def _after_prefix(data: bytes) -> dict[str, Any]:
    starts = [found.start() for found in islice(_OPENING.finditer(data), _MOST_OPENINGS)]
    if not starts:
        raise UnusableError(NO_RECORD)
    for start in starts:
        with suppress(UnusableError):
            return jsonstream.parse(data[start:])
    return jsonstream.parse(data[starts[0] :])


def _wrapped(value: Any, path: str) -> list[Any]:
    """What stands at a dotted path, in every item of each list on the way."""
    if isinstance(value, list):
        return [found for item in value for found in _wrapped(item, path)]
    if not path or not isinstance(value, dict):
        return [None if path else value]
    key, _, rest = (path, "", "") if path in value else path.partition(".")
    return _wrapped(value.get(key), rest)


def _record_in(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    return _after_prefix(value.encode(errors="surrogatepass") if isinstance(value, str) else b"")


def paths_in(value: Any, depth: int = 0) -> Iterator[str]:
    """Where a record might be, the shortest paths of each key first."""
    for item in value[:50] if isinstance(value, list) else [value]:
        for key, inner in item.items() if isinstance(item, dict) and depth < _DEEPEST else ():
            if isinstance(inner, dict | list) or (isinstance(inner, str) and "{" in inner):
                yield key
                yield from (f"{key}.{path}" for path in paths_in(inner, depth + 1))
