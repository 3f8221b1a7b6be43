"""A log file as records, whatever holds them: JSON Lines, JSON, CSV or Parquet, perhaps gzipped."""

import io
from collections.abc import Collection, Iterable, Iterator
from typing import Any, BinaryIO

import msgspec

from regress_pipeline.errors import RegressError, nearest
from regress_pipeline.formats import csv_reading as spreadsheet
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.containers import headers, jsonstream, parquet
from regress_pipeline.logs.containers.jsonstream import MAX_RECORD_BYTES
from regress_pipeline.logs.rejects import Rejects, UnusableError
from regress_pipeline.logs.sources.files import LogFile
from regress_pipeline.logs.sources.gunzip import Gunzipped
from regress_pipeline.logs.turn import Turn

_Records = Iterator[tuple[int, dict[str, Any]]]
_decode = msgspec.json.Decoder().decode


def records(file: LogFile, rejects: Rejects, columns: Iterable[str] = ()) -> _Records:
    """Each record with its line, or in Parquet its row. Records of a JSON array may share a line.

    `columns` are names, besides our own, to know a CSV file's header by. A fault that costs the whole
    file is an error: as one reject, it would pass for one lost line.
    """
    with file.open() as raw:
        magic = raw.read(4)
        raw.seek(0)
        name = file.path.name.lower()
        if magic == b"PAR1" or (magic and name.endswith(".parquet")):
            yield from _parquet(raw, file, rejects)
            return
        gzipped = Gunzipped(raw, file) if magic.startswith(b"\x1f\x8b") else None
        stream = io.BufferedReader(gzipped, 1 << 16) if gzipped else raw
        head = stream.read(1 << 16)
        stream.seek(0)
        if name.removesuffix(".gz").endswith((".csv", ".tsv")):
            found = _csv(stream, head, file, rejects, list(columns))
        else:
            found = _json(stream, head, file, rejects)
        number = 0
        for number, record in found:
            yield number, record
        if gzipped and gzipped.damaged:
            rejects.add("the gzip data is cut short or damaged from here on", file.name, number + 1)


def parse(data: bytes) -> dict[str, Any]:
    """One JSON record. Ordinary ones skip `jsontext`, which is slower but judges all the others."""
    if len(data) > MAX_RECORD_BYTES:
        raise UnusableError(f"longer than {MAX_RECORD_BYTES:,} bytes")
    if len(data) - len(data.replace(b"{", b"").replace(b"[", b"")) <= jsontext.MAX_DEPTH:
        try:
            if isinstance(record := _decode(data), dict):
                return record
        except (msgspec.DecodeError, ValueError):
            pass
    return parse_strictly(data)


def parse_strictly(data: bytes) -> dict[str, Any]:
    try:
        record = jsontext.loads(data.decode(), nan_as_null=True)
    except UnicodeDecodeError:
        raise UnusableError("not UTF-8 text") from None
    except jsontext.JsonError as error:
        if b"\0" in data:  # As in UTF-16.
            raise UnusableError("not UTF-8 text") from None
        if b"}\r{" in data:
            raise UnusableError("records have a carriage return between them, and no line feed") from None
        raise UnusableError(str(error) if str(error).startswith("nested") else "not JSON") from None
    if not isinstance(record, dict):
        raise UnusableError("not a JSON object")
    return record


def _json(stream: BinaryIO, head: bytes, file: LogFile, rejects: Rejects) -> _Records:
    cut = jsonstream.members if jsonstream.is_document(head) else jsonstream.lines
    try:
        for number, data in cut(stream):
            try:
                yield number, parse(data)
            except UnusableError as cause:
                rejects.add(str(cause), file.name, number)
    except jsonstream.EndlessError as error:
        raise RegressError(
            f"{file.path}:{error.args[0]}: a record is longer than {MAX_RECORD_BYTES:,} bytes. "
            "Save the log as JSON Lines, with a record on each line."
        ) from None


def _csv(stream: BinaryIO, head: bytes, file: LogFile, rejects: Rejects, columns: list[str]) -> _Records:
    if b"\0" in head[:8]:
        raise RegressError(f"{file.path}:1: is not UTF-8 text. Save the file as CSV in UTF-8.")
    with io.TextIOWrapper(stream, "utf-8", "surrogateescape", newline="") as text:
        # A path such as `meta.route` may lead into the JSON of a column `meta`.
        expected = [*Turn.model_fields, *(column.partition(".")[0] for column in columns), *columns]
        aliases = None
        for row in spreadsheet.read_rows(text, expected):
            if isinstance(row, spreadsheet.Fault):
                if row.fatal:
                    raise RegressError(f"{file.path}:{row.line}: {row.cause}. {row.fix}")
                rejects.add(row.cause, file.name, row.line)
            elif any(jsontext.well_formed(cell) != cell for cell in row.cells.values()):
                rejects.add("not UTF-8 text", file.name, row.line)
            else:
                if aliases is None:
                    _require_columns(file, row.cells, columns)
                    aliases = {} if columns else headers.aliases(row.cells)
                yield row.line, row.cells | {name: row.cells[typed] for name, typed in aliases.items()}


def _require_columns(file: LogFile, header: Collection[str], columns: list[str]) -> None:
    """A slip would leave a field empty in every row. A file with none of the columns is another log."""
    absent = [c for c in columns if not any(c == name or c.startswith(f"{name}.") for name in header)]
    if absent and len(absent) < len(columns):
        close = nearest(absent[0], header)
        fix = f"Did you mean {close!r}?" if close else "Mend the name, or add the column."
        raise RegressError(f"{file.path}: has no column {absent[0]!r}, which `logs` names. {fix}")


def _parquet(stream: BinaryIO, file: LogFile, rejects: Rejects) -> _Records:
    try:
        for number, row in enumerate(parquet.rows(stream), start=1):
            if isinstance(row, UnusableError):
                rejects.add(str(row), file.name, number)
            else:
                yield number, row
    except UnusableError as cause:
        raise RegressError(f"{file.path}: {cause}. Export it again, or leave it out.") from None
