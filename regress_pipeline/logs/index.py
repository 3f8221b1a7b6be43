"""The index of the logs: a row per turn, less the turns that `logs.filter` leaves out.

Text becomes keyed hashes, which show what is alike and not what it says.
"""

import hashlib
import hmac
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec import Struct
from numpy.typing import NDArray

from regress_pipeline.config.logs import LogFilter, LogsConfig
from regress_pipeline.config.routes import DEFAULT_ROUTE
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.logs.attachments import admitted
from regress_pipeline.logs.reader import reader_for
from regress_pipeline.logs.rejects import LogTotals, Rejects
from regress_pipeline.logs.sources import LogFile, LogFiles
from regress_pipeline.logs.times import since_epoch, timestamps
from regress_pipeline.logs.turn import UNKEYED, Scanned, TurnOutline
from regress_pipeline.model.attachments import attachments_in
from regress_pipeline.storage.tables import Stamp, sign, stale, writing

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
    "disliked": pa.bool_(),
    "json": pa.bool_(),
    "input_hash": pa.int64(),  # With the history, and without case and outer spaces.
    "output_hash": pa.int64(),
    "conversation_hash": pa.int64(),  # 0 if the log names none.
    "said_hash": pa.int64(),  # What the user has said, up to this turn's input.
    "before_hash": pa.int64(),  # That of the turn before, or 0.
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
_DAY_MS = 86_400_000
_ASCII = bytes(range(128))

_canonical = msgspec.json.Encoder(order="sorted").encode

Numbers = NDArray[np.int64]

_STORED = SCHEMA.append(pa.field("new_id", pa.bool_()))  # Whether `id` is not the one logged.
_MARKS = b"regress.marks"
_REPETITIVE = ["route", "tools", "file"]


def tables_of(scanned: Iterable[Scanned], file: str, key: bytes) -> Iterator[pa.Table]:
    """Rows in the index's schema, then `model` to filter by, and whether a time was logged at all."""
    secret, rest = hashlib.sha256(b"log index" + key).digest().decode("latin-1"), iter(scanned)
    while True:
        columns: dict[str, list[Any]] = {name: [] for name in _SCANNED.names}
        while len(columns["id"]) < _BATCH_ROWS and (some := list(islice(rest, _TURNS_HELD))):
            for name, values in _described(some, file, secret).items():
                columns[name] += values
        if not columns["id"]:
            return
        yield pa.table(columns | {"time": timestamps(columns["time"])}, _SCANNED)


def _described(scanned: list[Scanned], file: str, secret: str) -> dict[str, Sequence[Any]]:
    """The index's columns for some turns.

    Python's hash is SipHash, at a third of hashlib's cost. It holds for one process, and so one index.
    Its own key can be known, through `PYTHONHASHSEED`, so the secret goes before the value.
    """
    lines, positions, turns = zip(*scanned, strict=True)
    outputs = [turn.output.strip() for turn in turns]
    objects = list(map(fields_of, outputs))
    encoded = secret.encode()
    said, before = zip(*(_said(turn, secret) for turn in turns), strict=True)
    return {
        "id": [str(turn.request_id) for turn in turns],
        "time": [turn.ts for turn in turns],
        "route": [(turn.route or "").strip() or DEFAULT_ROUTE for turn in turns],
        "tools": [", ".join(sorted({c.name for c in t.tool_calls})) if t.tool_calls else "" for t in turns],
        "multi_turn": [bool(turn.history) for turn in turns],
        "edge": [EDGE_TAG in (turn.tags or ()) for turn in turns],
        "disliked": [turn.feedback == "down" for turn in turns],
        "json": [fields is not None for fields in objects],
        "input_hash": [hash(encoded + _asked(turn)) for turn in turns],
        "output_hash": [hash(secret + output) for output in outputs],
        "conversation_hash": [hash(secret + t.conversation_id) if t.conversation_id else 0 for t in turns],
        "said_hash": said,
        "before_hash": before,
        "field_hash": [tuple([hash(secret + name) for name in f]) if f else () for f in objects],
        "value_hash": [
            tuple([hash(encoded + _canonical(i)) for i in f.items()]) if f else () for f in objects
        ],
        "file": [file] * len(turns),
        "line": lines,
        "position": positions,
        "model": [turn.model for turn in turns],
        "timed": [turn.ts not in (None, "") for turn in turns],
    }


def _asked(turn: TurnOutline) -> bytes:
    """What a turn asks, to be hashed. The history is a line of its own, so that no input passes for one."""
    history = turn.history and [{k: v for k, v in each.items() if v is not None} for each in turn.history]
    return (_canonical(history) if history else b"") + b"\n" + _folded(_message(turn))


def _said(turn: TurnOutline, secret: str) -> tuple[int, int]:
    """Hashes that link a turn to the one before. With a logged id, they hold if the history is cut short."""
    start = latest = hash(secret + turn.conversation_id) if turn.conversation_id else 0
    before = 0
    for message in turn.history or ():
        if message["role"] in ("user", "human") and (text := _spoken(message.get("content"))):
            before = latest = hash((start or latest, secret + text))
    return hash((start or latest, secret + _message(turn))), before


def _message(turn: TurnOutline) -> str:
    """The input, and the references that tell it from one with other attachments."""
    text: str = turn.input.strip()
    return text + "".join(each["url"] for each in turn.input_attachments) if turn.input_attachments else text


def _spoken(content: Any) -> str:
    """The same of an earlier message. One that only hands a tool's result back has none."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    text = "\n\n".join(text for text in texts if isinstance(text, str)).strip()
    return text + "".join(each.url for each in attachments_in(content))


def _folded(text: str) -> bytes:
    """The text without case. One accent makes `casefold` slow, so it is used only where it matters."""
    data = text.encode()
    others = data.translate(None, _ASCII).decode()
    return data.lower() if others == others.casefold() else text.casefold().encode()


def fields_of(output: str) -> dict[str, Any] | None:
    """The values in an output's JSON object by dotted path, or None if it holds no object.

    Any of them may be a label. Which of them are is known only from the whole log.
    """
    if "{" not in output or not isinstance(value := _json_in(output), dict):
        return None
    is_flat = output.find("{") == output.rfind("{") and len(value) <= MAX_FIELDS
    return value if is_flat else dict(islice(_flattened(value, "", _FIELD_DEPTH), MAX_FIELDS))


def _json_in(output: str) -> Any:
    """The JSON in an output. Most are bare or in a plain fence, and need no search."""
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


class NameScrubber(Struct, frozen=True):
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
            files[name] = replace(file, name=name, key=self.key)
        return replace(logs, files=list(files.values()))

    def _recurring(self, names: pa.ChunkedArray) -> pa.DictionaryArray:
        """A column of few names, scrubbed. Its dictionary keeps no name of a row that was filtered out."""
        column = names.combine_chunks()
        used = column.indices.dictionary_encode()
        return self._column(column.dictionary.take(used.dictionary)).dictionary_encode().take(used.indices)

    def _column(self, names: pa.Array) -> pa.Array:
        """The names, scrubbed. Usually none is in doubt, which one search of them all shows soonest."""
        pattern = f"{UNKEYED}|{self.sieve}"
        lines = pc.binary_join(pa.ListArray.from_arrays([0, len(names)], names), "\n")
        if not pc.match_substring_regex(lines, f"(?m){pattern}")[0].as_py():
            return names
        doubtful = names.filter(pc.match_substring_regex(names, pattern)).unique()
        written = pa.array([self.written(name) for name in doubtful.to_pylist()], pa.string())
        return pc.coalesce(written.take(pc.index_in(names, doubtful)), names)


def write_index(
    path: Path, logs: LogFiles, config: LogsConfig, names: NameScrubber, inputs: str
) -> LogTotals:
    """Indexes the logs. Memory is bounded by a batch of rows, which hold no text, whatever their size."""
    logs, rejects = names.files(logs), Rejects()
    routes: Counter[str] = Counter()
    filtered: Counter[str] = Counter()
    unreadable_times, unread = 0, []
    untimed, ends = 0, list[int]()
    marks = {file.name: [file.size, file.mark(file.size)] for file in logs.files}
    with writing(path, _STORED, repetitive=_REPETITIVE) as writer:
        for file in logs.files:
            reader, before = reader_for(file, config), (routes.total() + filtered.total(), rejects.faults)
            turns = admitted(reader.scan(file, rejects), file.name, rejects, keeps=config.attachments)
            for table in tables_of(turns, file.name, names.key):
                rows = _kept(table, config.filter, filtered)
                unreadable_times += rows["time"].filter(rows["timed"]).null_count
                untimed += rows["time"].null_count
                ends += filter(None, pc.min_max(rows["time"].cast(pa.int64())).as_py().values())
                rows = names.rewritten(rows.select(SCHEMA.names))
                routes.update({n["values"]: n["counts"] for n in rows["route"].value_counts().to_pylist()})
                writer.write_table(rows)
            if routes.total() + filtered.total() == before[0] and rejects.faults > before[1]:
                unread.append(file.name)
        days = (max(ends) - min(ends)) / _DAY_MS if ends and not untimed else 0
        totals = LogTotals(
            files=len(logs.files),
            routes=dict(sorted(routes.items())),
            rejects=rejects.by_cause(),
            unmatched=logs.unmatched,
            unread=unread,
            filtered=dict(sorted(filtered.items())),
            passed_over=dict(rejects.passed_over.most_common()),
            unreadable_times=unreadable_times,
            days=round(days, 2) if days >= 1 else None,
            malformed=dict(rejects.malformed),
        )
        if totals.passed_over and not (routes or filtered or totals.rejects):
            raise RegressError(
                f"The logs hold no model call of a chat. {totals.passed_over_note} "
                "Export the spans of the model calls too, or point `logs.paths` at other logs."
            )
        rejects.require_enough(routes.total() + filtered.total(), config.max_rejected)
        if not routes:
            raise RegressError(f"No turn is left to sample. {totals.filter_note} Widen the filter.")
        writer.add_key_value_metadata({_MARKS: jsontext.dumps(marks)})
        sign(writer, Stamp(inputs + logs.queried, totals.notes), totals)
    return totals


class Index:
    """An open index. It is read by the column, which takes less memory than reading it whole."""

    def __init__(self, file: pq.ParquetFile) -> None:
        self._file = file

    def column(self, name: str) -> pa.ChunkedArray:
        return self._file.read([name], use_threads=False)[name]

    def places(self, rows: Numbers) -> pa.Table:
        """Each `row` with its turn's id, route, file and position, in the index's order."""
        wanted = np.zeros(self._file.metadata.num_rows, bool)
        wanted[rows] = True
        found = self._file.read(["id", "route", "file", "position"], use_threads=False).filter(wanted)
        return found.append_column("row", pa.array(np.flatnonzero(wanted)))


@contextmanager
def reading_index(path: Path, logs: LogFiles) -> Iterator[Index]:
    """Opens the index, provided that the logs still begin with what was indexed. They may have grown."""
    files = {file.name: file for file in logs.files}
    with pq.ParquetFile(path, read_dictionary=_REPETITIVE, pre_buffer=False) as file:
        for name, (size, mark) in jsontext.loads(file.metadata.metadata[_MARKS].decode()).items():
            if name not in files or files[name].mark(size) != mark:
                raise stale("production_logs", f"is stale: {name} has been rewritten since it was indexed")
        yield Index(file)


def _kept(rows: pa.Table, settings: LogFilter, left_out: Counter[str]) -> pa.Table:
    """The rows that pass. Each of the others is counted once, under the first cause that applies."""
    passing, before = pa.scalar(True), len(rows)
    for cause, passes in _conditions(rows, settings):
        passing = pc.and_kleene(passing, passes)
        if lost := before - pc.sum(passing).as_py():
            left_out[cause] += lost
            before -= lost
    return rows if before == len(rows) else rows.filter(passing)


def _conditions(rows: pa.Table, settings: LogFilter) -> Iterator[tuple[str, pa.ChunkedArray]]:
    time = rows["time"].cast(pa.int64())
    if settings.since or settings.until:
        yield "with no readable time", time.is_valid()
    if settings.since:
        yield "before `since`", pc.greater_equal(time, since_epoch(settings.since))
    if settings.until:
        yield "at or after `until`", pc.less(time, since_epoch(settings.until))
    if settings.routes is not None:
        yield "on other routes", _matching(rows["route"], settings.routes)
    if settings.models is not None:
        yield "with no model", rows["model"].is_valid()
        yield "from other models", _matching(rows["model"], settings.models)


def _matching(names: pa.ChunkedArray, patterns: list[str]) -> pa.ChunkedArray:
    """Which names match a pattern. Only `*` is special: a model's name may hold brackets."""
    wanted = re.compile("|".join(".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns))
    found = [name for name in names.unique().drop_null().to_pylist() if wanted.fullmatch(name)]
    return pc.is_in(names, pa.array(found, pa.string()))
