"""Turns as rows of the index. Text becomes keyed hashes, which show what is alike and not what it says."""

import hashlib
import hmac
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from regress_pipeline.config.routes import DEFAULT_ROUTE
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.logs.sources.files import LogFile, LogFiles
from regress_pipeline.logs.times import timestamps
from regress_pipeline.logs.turn import UNKEYED, Scanned, TurnOutline

EDGE_TAG = "edge"
MAX_FIELDS = 32

_NAMES = pa.dictionary(pa.int32(), pa.string())
_HASHES = pa.list_(pa.field("item", pa.int64(), nullable=False))
_COLUMNS = {
    "id": pa.string(),
    "time": pa.timestamp("ms"),  # UTC
    "route": _NAMES,
    "tools": _NAMES,  # Their names in order, with commas between.
    "multi_turn": pa.bool_(),
    "edge": pa.bool_(),
    "json": pa.bool_(),
    "input_hash": pa.int64(),  # With the history, and without case and outer spaces.
    "output_hash": pa.int64(),
    "field_hash": _HASHES,  # For each of the output's JSON fields, its name
    "value_hash": _HASHES,  # and its name with its value.
    "file": _NAMES,
    "line": pa.int64(),
    "position": pa.int64(),
}
SCHEMA = pa.schema([pa.field(name, kind, nullable=name == "time") for name, kind in _COLUMNS.items()])

_SCANNED = pa.schema([*SCHEMA, ("model", _NAMES), ("timed", pa.bool_())])
_BATCH_ROWS = 16_384
_TURNS_HELD = 64  # With their text, so few.
_FIELD_DEPTH = 3

_canonical = msgspec.json.Encoder(order="sorted").encode


def tables_of(scanned: Iterable[Scanned], file: str, key: bytes) -> Iterator[pa.Table]:
    """Rows in the index's schema, then `model` to filter by, and whether a time was logged at all."""
    secret = hashlib.sha256(b"log index" + key).digest()
    rows = (
        (*_described(turn, secret), file, line, position, turn.model, turn.ts not in (None, ""))
        for line, position, turn in _read_ahead(iter(scanned))
    )
    while batch := list(islice(rows, _BATCH_ROWS)):
        columns = dict(zip(_SCANNED.names, zip(*batch, strict=True), strict=True))
        yield pa.table(columns | {"time": timestamps(columns["time"])}, _SCANNED)


def _read_ahead(scanned: Iterator[Scanned]) -> Iterator[Scanned]:
    """To parse some turns and then hash them all is a tenth faster than to alternate."""
    while some := list(islice(scanned, _TURNS_HELD)):
        yield from some


def _described(turn: TurnOutline, secret: bytes) -> tuple[Any, ...]:
    """The columns from `id` to `value_hash`."""
    output = turn.output.strip()
    fields = fields_of(output)
    history = list(map(_without_nulls, turn.history)) if turn.history else []
    return (
        str(turn.request_id),
        turn.ts,
        (turn.route or "").strip() or DEFAULT_ROUTE,
        ", ".join(sorted({call.name for call in turn.tool_calls})) if turn.tool_calls else "",
        bool(history),
        EDGE_TAG in (turn.tags or ()),
        fields is not None,
        _hashed(secret, (history, turn.input.strip().casefold())),
        _hashed(secret, output),
        [_hashed(secret, name) for name in fields] if fields else (),
        [_hashed(secret, field) for field in fields.items()] if fields else (),
    )


def _without_nulls(message: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in message.items() if value is not None}


def _hashed(secret: bytes, value: Any) -> int:
    """Python's hash is SipHash, at a third of hashlib's cost. It holds for one process, and so one index.

    Its own key can be known, through `PYTHONHASHSEED`, so the secret goes before the value.
    """
    return hash(secret + _canonical(value))


def fields_of(output: str) -> dict[str, Any] | None:
    """The values in an output's JSON object by dotted path, or None if it holds no object.

    Any of them may be a label. Which of them are is known only from the whole log.
    """
    if "{" not in output or not isinstance(value := _json_in(output), dict):
        return None
    is_flat = output.find("{") == output.rfind("{") and len(value) <= MAX_FIELDS
    return value if is_flat else dict(islice(_flattened(value, "", _FIELD_DEPTH), MAX_FIELDS))


def _json_in(output: str) -> Any:
    """Most outputs are bare or in a plain fence, and need no search."""
    is_fenced = output.startswith("```json") and output.endswith("```")
    try:
        return jsontext.loads(output[7:-3] if is_fenced else output)
    except jsontext.JsonError:
        return extract_json(output)


def _flattened(value: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name in sorted(value):
        if isinstance(value[name], dict) and depth > 1:
            yield from _flattened(value[name], f"{prefix}{name}.", depth - 1)
        else:
            yield prefix + name, value[name]


@dataclass(frozen=True)
class NameScrubber:
    """Ids, routes, tool names and file names as they may be written: a log's can give a person away."""

    key: bytes
    sieve: str
    """A pattern for RE2 that matches whatever `scrub` could change, so that few names come before it."""
    scrub: Callable[[str], str]

    def written(self, name: str) -> str:
        if re.fullmatch(rf"(row|turn)-[0-9a-f]+{UNKEYED}", name):
            keyed = hmac.digest(self.key, f"id\0{name}".encode(), "sha256")
            return f"{name.partition('-')[0]}-{keyed.hex()[:16]}"
        return self.scrub(name)

    def rewritten(self, rows: pa.Table) -> pa.Table:
        """Rows of the index, fit to be written."""
        logged = rows["id"]
        written = {name: self._recurring(rows[name]) for name in ("route", "tools")}
        for name, column in (written | {"id": self._column(logged.combine_chunks())}).items():
            rows = rows.set_column(rows.column_names.index(name), rows.field(name), column)
        return rows.append_column("new_id", pc.not_equal(rows["id"], logged))

    def files(self, logs: LogFiles) -> LogFiles:
        files: dict[str, LogFile] = {}
        for file in logs.files:
            name = self.scrub(file.name)
            while name in files:  # Two values may have one stand-in.
                name += "~"
            files[name] = replace(file, name=name)
        return replace(logs, files=list(files.values()))

    def _recurring(self, names: pa.ChunkedArray) -> pa.DictionaryArray:
        """The dictionary is written whole, so it keeps no name of a row that was filtered out."""
        column = names.combine_chunks()
        used = column.indices.dictionary_encode()
        return self._column(column.dictionary.take(used.dictionary)).dictionary_encode().take(used.indices)

    def _column(self, names: pa.Array) -> pa.Array:
        """Usually no name is in doubt, which one search of them all, a line each, shows soonest."""
        pattern = f"{UNKEYED}|{self.sieve}"
        lines = pc.binary_join(pa.ListArray.from_arrays([0, len(names)], names), "\n")
        if not pc.match_substring_regex(lines, f"(?m){pattern}")[0].as_py():
            return names
        doubtful = names.filter(pc.match_substring_regex(names, pattern)).unique()
        written = pa.array([self.written(name) for name in doubtful.to_pylist()], pa.string())
        return pc.coalesce(written.take(pc.index_in(names, doubtful)), names)
