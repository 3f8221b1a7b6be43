"""The index of the logs: a row per turn, with its text only as keyed hashes."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from regress_pipeline.config.routes import DEFAULT_ROUTE
from regress_pipeline.logs.files import LogFile, LogFiles
from regress_pipeline.logs.reader import reader_for
from regress_pipeline.logs.rejects import Rejects
from regress_pipeline.logs.summary import sign, writing
from regress_pipeline.logs.totals import LogTotals
from regress_pipeline.storage.tables import Stamp

EDGE_TAG = "edge"

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "time": pa.timestamp("ms"),  # UTC
        "route": pa.string(),
        "tools": pa.list_(pa.string()),
        "multi_turn": pa.bool_(),
        "edge": pa.bool_(),
        "input_hash": pa.string(),  # With the history, and without case and outer spaces.
        "output_hash": pa.string(),
        "file": pa.string(),
        "line": pa.int64(),
        "position": pa.int64(),
    }
)

_BATCH_ROWS = 10_000
_YEAR_3000 = 32_503_680_000

_canonical = msgspec.json.Encoder(order="sorted").encode


def write_index(path: Path, logs: LogFiles, key: bytes, inputs: str) -> LogTotals:
    """Memory is bounded by a batch of rows, which hold no text, whatever the size of the logs."""
    rejects = Rejects()
    routes: Counter[str] = Counter()
    rows = (row for file in logs.files for row in _rows(file, key, rejects))
    with writing(path, SCHEMA) as writer:
        while batch := list(islice(rows, _BATCH_ROWS)):
            columns = {name: list(map(itemgetter(n), batch)) for n, name in enumerate(SCHEMA.names)}
            routes.update(columns["route"])
            writer.write_table(pa.table(columns, SCHEMA))
        rejects.require_enough(routes.total())
        totals = LogTotals(
            files=len(logs.files),
            routes=dict(sorted(routes.items())),
            rejects=rejects.by_cause(),
            unmatched=logs.unmatched,
        )
        sign(writer, Stamp(inputs, totals.notes), totals)
    return totals


def _rows(file: LogFile, key: bytes, rejects: Rejects) -> Iterator[tuple[Any, ...]]:
    keyed = hashlib.blake2b(key=hashlib.sha256(b"log index" + key).digest(), digest_size=12)
    for line, position, turn in reader_for(file).scan(file, rejects):
        asked, answered = keyed.copy(), keyed.copy()
        asked.update(_history(turn.history) if turn.history else b"[]")
        asked.update(turn.input.strip().casefold().encode())
        answered.update((turn.output or "").encode())
        yield (
            str(turn.request_id),
            _milliseconds(turn.ts),
            turn.route or DEFAULT_ROUTE,
            tuple(sorted({call.name for call in turn.tool_calls})) if turn.tool_calls else (),
            bool(turn.history),
            EDGE_TAG in (turn.tags or ()),
            asked.hexdigest(),
            answered.hexdigest(),
            file.name,
            line,
            position,
        )


def _history(messages: list[dict[str, Any]]) -> bytes:
    return _canonical([{k: v for k, v in message.items() if v is not None} for message in messages])


def _milliseconds(ts: str | float | None) -> int | None:
    """From ISO 8601, which is UTC if it names no zone, or from an epoch in s, ms, us or ns."""
    if ts is None:
        return None
    if isinstance(ts, str):
        try:
            time = datetime.fromisoformat(ts)
        except ValueError:
            return _milliseconds(float(ts)) if ts.replace(".", "", 1).isdecimal() else None
        seconds = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
        return round(seconds * 1000) if 0 <= seconds < _YEAR_3000 else None
    return next((round(ts / unit * 1000) for unit in (1, 1e3, 1e6, 1e9) if 0 <= ts / unit < _YEAR_3000), None)
