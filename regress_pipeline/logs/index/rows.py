"""Turns as rows of the index. Each column is made for many turns at once, which is several times faster."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from regress_pipeline.config.routes import DEFAULT_ROUTE
from regress_pipeline.logs.index.hashes import Numbers, hashes, keyed, name_hashes, text_hashes, value_hashes
from regress_pipeline.logs.index.inputs import comparable
from regress_pipeline.logs.index.labels import fields_of_each
from regress_pipeline.logs.index.outline import CallOutline, Outline, Scanned
from regress_pipeline.logs.times import timestamps

EDGE_TAG = "edge"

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
_KIND = ("route", "model", "tools", "edge")
_BATCH_ROWS = 16_384


def tables_of(scanned: Iterable[Scanned], file: str, key: bytes) -> Iterator[pa.Table]:
    """Rows in the index's schema, then `model` to filter by, and whether a time was logged at all."""
    batch = _Batch()
    for some in scanned:
        batch.add(*some)
        del some  # So that the next turns reuse its memory, which is still in the cache.
        if batch.size >= _BATCH_ROWS:
            yield batch.table(file, key)
            batch = _Batch()
    if batch.size:
        yield batch.table(file, key)


class _Batch:
    """Keeps few Python objects, as they are slow to come back to: what recurs is numbered, as a kind."""

    def __init__(self) -> None:
        self._ids: list[str] = []
        self._times: list[str | float | None] = []
        self._numbers: list[dict[str, Numbers]] = []
        self._kinds: dict[tuple[Any, ...], int] = defaultdict(count().__next__)

    @property
    def size(self) -> int:
        return len(self._ids)

    def add(self, lines: Numbers, positions: Numbers, turns: Sequence[Outline]) -> None:
        kinds = self._kinds
        self._ids += [f"{t.request_id}" for t in turns]
        self._times += [t.ts for t in turns]
        outputs = [t.output.strip() if t.output else "" for t in turns]
        objects = fields_of_each(outputs)
        self._numbers.append(
            {
                "line": lines,
                "position": positions,
                "kind": np.fromiter([kinds[t.route, t.model, t.tool_calls, t.tags] for t in turns], np.int64),
                "inputs": hashes(comparable([t.input for t in turns])),
                "histories": np.fromiter([hash(t.history) if t.history else 0 for t in turns], np.int64),
                "outputs": text_hashes(outputs),
                "fields": np.fromiter([-1 if each is None else len(each) for each in objects], np.int64),
                "names": name_hashes(filter(None, objects)),
                "values": value_hashes(filter(None, objects)),
            }
        )

    def table(self, file: str, key: bytes) -> pa.Table:
        columns = {name: np.concatenate([part[name] for part in self._numbers]) for name in self._numbers[0]}
        kinds = [
            ((route or "").strip() or DEFAULT_ROUTE, model, _names(calls or ()), EDGE_TAG in (tags or ()))
            for route, model, calls, tags in self._kinds
        ]
        for name, values in zip(_KIND, zip(*kinds, strict=True), strict=True):
            columns[name] = pa.array(values, _SCANNED.field(name).type).take(columns["kind"])
        columns["multi_turn"] = columns["histories"] != 0
        columns["input_hash"] = keyed(key, columns["inputs"], columns["histories"])
        columns["output_hash"] = keyed(key, columns["outputs"], columns["outputs"])
        offsets = pa.array(np.append(0, columns["fields"].clip(0).cumsum()), pa.int32())
        for name, part in (("field_hash", "names"), ("value_hash", "values")):
            columns[name] = pa.ListArray.from_arrays(offsets, keyed(key, columns["names"], columns[part]))
        times = timestamps(self._times)
        timed = [time not in (None, "") for time in self._times] if times.null_count else times.is_valid()
        files = pa.array([file], _NAMES).take(np.zeros(self.size, np.int64))
        rest = {"id": self._ids, "time": times, "timed": timed, "file": files}
        return pa.table({**columns, **rest, "json": columns["fields"] >= 0}, _SCANNED)


def _names(calls: Iterable[CallOutline]) -> str:
    return ", ".join(sorted({call.name for call in calls}))
