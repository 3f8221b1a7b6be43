"""A record that is a whole turn: our own format in any container, or any table through `logs.columns`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.containers import records as containers
from regress_pipeline.logs.formats import cells
from regress_pipeline.logs.formats.values import Json, at, decoded
from regress_pipeline.logs.index.outline import Scanned, outline_of
from regress_pipeline.logs.rejects import Rejects, UnusableError, invalid_field
from regress_pipeline.logs.sources.files import LogFile
from regress_pipeline.logs.times import standard
from regress_pipeline.logs.turn import Turn, made_up_id

_FIELDS = tuple(Turn.model_fields)
_NAMES = ("request_id", "route", "model")
# No other field is decoded, since a user's text can look like JSON.
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "history": cells.structure,
    "tool_calls": cells.structure,
    "tools": cells.structure,
    "tags": cells.tags,
    "latency_ms": cells.number,
}
_OF_TRACES = frozenset({"trace_id", "traceId", "parent_observation_id", "parentObservationId", "object"})


class TableReader:
    """A turn's position is its record's number in the file."""

    def __init__(self, config: LogsConfig) -> None:
        self._config = config

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        for position, (line, record) in enumerate(self._records(file, rejects)):
            try:
                yield line, position, outline_of(turn(record, self._config))
            except UnusableError as cause:
                rejects.add(str(cause), file.name, line)

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        records = enumerate(self._records(file, Rejects()))
        for wanted in positions:
            try:
                record = next(record for position, (_, record) in records if position == wanted)
                yield turn(record, self._config)
            except (StopIteration, UnusableError):
                raise file.changed() from None

    def _records(self, file: LogFile, rejects: Rejects) -> Iterator[tuple[int, Json]]:
        return containers.records(file, rejects, columns(self._config))


def columns(config: LogsConfig) -> list[str]:
    """The columns and dotted paths that the settings name."""
    return list(_mapped(config).values())


def recognises(record: Json, config: LogsConfig) -> bool:
    if config.columns and (named := config.columns.input or config.columns.output):
        return _has(record, named)
    if "input" not in record:
        return False
    return "request_id" in record or ("output" in record and _OF_TRACES.isdisjoint(record))


def turn(record: Json, config: LogsConfig) -> Turn:
    mapped = _mapped(config)
    # A column named `system` that is mapped to the route is not also the system prompt.
    taken = {path for _, path in config.columns or ()}
    paths = {field: field for field in _FIELDS if field not in taken} | mapped
    fields = {}
    for field, path in paths.items():
        if (value := _field(field, record[path] if path in record else at(record, path))) is not None:
            fields[field] = value
    if "output" not in fields and (_has(record, paths.get("output", "")) or fields.get("tool_calls")):
        fields["output"] = None
    if "ts" in fields:
        if (time := standard(fields["ts"])) is not None:  # Any other stays, for the index to count.
            fields["ts"] = time
        elif config.filter.since or config.filter.until:
            raise UnusableError(f"`{paths['ts']}` is ambiguous or no time; write it as 2026-01-31 09:30")
    if "request_id" not in fields:
        fields["request_id"] = _stable_id(fields)
    try:
        return Turn.model_validate(fields)
    except ValidationError as error:
        raise invalid_field(error, paths) from None


def _mapped(config: LogsConfig) -> dict[str, str]:
    mapped = {field: path for field, path in config.columns or () if path}
    return mapped | {"route": config.route_field} if config.route_field else mapped


def _has(record: Json, path: str) -> bool:
    """Also where the value is null."""
    if path in record or at(record, path) is not None:
        return True
    parent, _, key = path.rpartition(".")
    holder = decoded(at(record, parent)) if parent else None
    return isinstance(holder, dict) and key in holder


def _field(field: str, value: Any) -> Any:
    """None where the cell is empty. An empty output is a reply, and `NULL` may be what a user typed."""
    if not isinstance(value, str) or field == "output":
        return value
    if field in ("input", "system"):
        return value or None
    if field in _NAMES:
        return value.strip() or None
    return None if cells.is_empty(value) else _FROM_TEXT.get(field, str)(value)


def _stable_id(fields: Json) -> str:
    """From what the row says, so that it survives sorting, new rows and another container."""
    said = [jsontext.as_text(fields.get(field)) for field in ("ts", "route", "input", "output")]
    return made_up_id("row", [*said, fields.get("history") or None])
