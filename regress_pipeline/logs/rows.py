"""Turns as rows of the index. Each column is made for many turns at once, which is several times faster."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice
from typing import Any

import msgspec
import pyarrow as pa

from regress_pipeline.config.routes import DEFAULT_ROUTE
from regress_pipeline.logs.labels import fields_of
from regress_pipeline.logs.outline import Outline
from regress_pipeline.logs.times import timestamps

EDGE_TAG = "edge"

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "time": pa.timestamp("ms"),  # UTC
        "route": pa.string(),
        "tools": pa.string(),  # Their names in order, with commas between.
        "multi_turn": pa.bool_(),
        "edge": pa.bool_(),
        "json": pa.bool_(),
        "input_hash": pa.int64(),  # With the history, and without case and outer spaces.
        "output_hash": pa.int64(),
        "field_hash": pa.list_(pa.int64()),  # For each of the output's JSON fields, its name
        "value_hash": pa.list_(pa.int64()),  # and its name with its value.
        "file": pa.string(),
        "line": pa.int64(),
        "position": pa.int64(),
    }
)

_TURNS_HELD = 128
"""With their text, so few."""
_BATCH_ROWS = 16_384
_ASCII = bytes(range(128))

_canonical = msgspec.json.Encoder(order="sorted").encode


def tables_of(scanned: Iterator[tuple[int, int, Outline]], file: str, key: bytes) -> Iterator[pa.Table]:
    """Rows in the index's schema, then `model` to filter by, and whether a time was logged at all."""
    secret = hashlib.sha256(b"log index" + key).hexdigest()[:32]
    while True:
        batch = _Batch(secret)
        while batch.size < _BATCH_ROWS and (some := list(islice(scanned, _TURNS_HELD))):
            batch.add(*zip(*some, strict=True))
        if not batch.size:
            return
        yield batch.table(file)


class _Batch:
    """Text is hashed after the secret by `hash`, which is SipHash at a fraction of the cost of hashlib.

    Its results hold for one process, so they are compared only within one index.
    """

    def __init__(self, secret: str) -> None:
        self._secret = secret
        self._columns: dict[str, list[Any]] = {name: [] for name in [*SCHEMA.names, "model", "fields"]}

    @property
    def size(self) -> int:
        return len(self._columns["id"])

    def add(self, lines: Iterable[int], positions: Iterable[int], turns: Iterable[Outline]) -> None:
        columns, secret = self._columns, self._secret
        columns["line"] += lines
        columns["position"] += positions
        columns["id"] += [str(t.request_id) for t in turns]
        columns["time"] += [t.ts for t in turns]
        columns["route"] += [t.route or DEFAULT_ROUTE for t in turns]
        columns["model"] += [t.model for t in turns]
        columns["tools"] += [
            ", ".join(sorted({call.name for call in t.tool_calls})) if t.tool_calls else "" for t in turns
        ]
        columns["multi_turn"] += [bool(t.history) for t in turns]
        columns["edge"] += [EDGE_TAG in t.tags if t.tags else False for t in turns]
        inputs, key = _casefolded([t.input.strip() for t in turns]), secret.encode()
        columns["input_hash"] += [
            hash(b"%b%d/%b" % (key, _history(t.history) if t.history else 0, text))
            for t, text in zip(turns, inputs, strict=True)
        ]
        outputs = [(t.output or "").strip() for t in turns]
        columns["output_hash"] += [hash(secret + output) for output in outputs]
        objects = [fields_of(output) if "{" in output else None for output in outputs]
        columns["json"] += [fields is not None for fields in objects]
        columns["fields"] += [len(fields) if fields else 0 for fields in objects]
        pairs = list(chain.from_iterable(map(dict.items, filter(None, objects))))
        columns["field_hash"] += [hash(secret + name) for name, _ in pairs]
        columns["value_hash"] += [
            hash(f'{secret}{name}"{value}' if type(value) is str else f"{secret}{name}={_canonical(value)!r}")
            for name, value in pairs
        ]

    def table(self, file: str) -> pa.Table:
        columns: dict[str, Any] = dict(self._columns)
        offsets = pa.array(list(accumulate(columns.pop("fields"), initial=0)), pa.int32())
        for name in ("field_hash", "value_hash"):
            columns[name] = pa.ListArray.from_arrays(offsets, pa.array(columns[name], pa.int64()))
        columns["timed"] = [time not in (None, "") for time in columns["time"]]
        columns["time"] = timestamps(columns["time"])
        columns["file"] = pa.repeat(file, self.size)
        return pa.table(columns, pa.schema([*SCHEMA, ("model", pa.string()), ("timed", pa.bool_())]))


def _casefolded(texts: list[str]) -> list[bytes]:
    """In UTF-8. Where only ASCII letters need folding, as in most English, bytes do it twice as fast."""
    encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
    others = b"".join(encoded).translate(None, _ASCII).decode("utf-8", "surrogatepass")
    if others == others.casefold():
        return [text.lower() for text in encoded]
    return [text.casefold().encode("utf-8", "surrogatepass") for text in texts]


def _history(messages: list[dict[str, Any]]) -> int:
    text = _canonical(messages)
    if b":null" in text:
        text = _canonical([{k: v for k, v in message.items() if v is not None} for message in messages])
    return hash(text)
