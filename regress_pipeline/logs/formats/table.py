"""A row that is a whole turn: in our own format, through `logs.columns`, or through a team's function."""

import ast
import hashlib
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
from pydantic import ValidationError

from regress_pipeline.config.logs import LogColumns, LogsConfig
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.csv_reading import folded
from regress_pipeline.logs.containers import jsonstream, queried
from regress_pipeline.logs.containers import rows as containers
from regress_pipeline.logs.formats import about
from regress_pipeline.logs.formats.bodies import may_be_a_body
from regress_pipeline.logs.formats.soundness import (
    may_be_cut,
    require_ended,
    require_uncut,
    require_unmasked,
    tells_the_ending,
)
from regress_pipeline.logs.formats.traces import read_bodies
from regress_pipeline.logs.formats.values import Json, at, decoded, first, listed
from regress_pipeline.logs.rejects import ATTACHED_ELSEWHERE, NO_RECORD, Rejects, UnusableError
from regress_pipeline.logs.sources import LogFile, Query
from regress_pipeline.logs.times import standard
from regress_pipeline.logs.turn import Scanned, Turn, TurnOutline, made_up_id, outline_of
from regress_pipeline.model.attachments import attachments_in
from regress_pipeline.usercode import load_function

_FIELDS = tuple(LogColumns.model_fields)
_DISPENSABLE = ("ts", "tags", "model", "latency_ms")
"""A turn asks and answers the same without these."""
_OWN = frozenset(_FIELDS)
_PLAIN = _OWN - about.KEYS
_SAID = ("input", "output", "system", "history", "tool_calls", "tools", "retrieval_context")
_ABOUT = ("conversation_id", "retrieval_context", "feedback")
_NAMES = ("request_id", "route", "model")
_OF_TRACES = frozenset({"trace_id", "traceId", "parent_observation_id", "parentObservationId", "object"})
_NOTHING = frozenset(
    {"", "-", "null", "none", "nan", "inf", "infinity", "nat", "na", "n/a", "#n/a", "<na>", "\\n"}
)
"""In a cell that holds no free text, `NULL` can only be an export's word for nothing."""
_MAX_LITERAL_CHARACTERS = 200_000  # Python's parser needs far more memory than the text does.


class NativeReader:
    """Our own format in JSON Lines. A turn's position is its line's byte offset."""

    def __init__(self, route_field: str | None) -> None:
        self._route_field = route_field

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        """Each turn, up to where the file ended when it was found, as a log may still be growing."""
        with file.open() as stream:
            for number, position, line in jsonstream.lines(stream):
                if position >= file.size:
                    return
                try:
                    yield number, position, self._outline(self._row(line), rejects)
                except UnusableError as cause:
                    rejects.add(str(cause), file.name, number)
            if stream.tell() < file.size:
                raise file.changed()

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        with file.open(scattered=True) as stream:
            for position in positions:
                stream.seek(position)
                for _, _, line in islice(jsonstream.lines(stream), 1):
                    yield self._turn(self._row(line), Rejects())

    def _row(self, line: bytes) -> Json:
        """A line's fields. One with nothing at `route_field` is on the default route."""
        row = jsonstream.parse(line)
        row.pop("settings", None)  # A log's own key of that name is no request's, and would go unscrubbed.
        row.pop("input_attachments", None)
        row = row | {"route": first(row, self._route_field)} if self._route_field else row
        return _understood(row, row, line)

    def _outline(self, row: Json, rejects: Rejects) -> TurnOutline:
        """A row's outline. `Turn` is slow, so it judges only the rows that are not in the usual shape."""
        try:
            return msgspec.convert(row, TurnOutline)
        except msgspec.ValidationError:
            return outline_of(self._turn(row, rejects))

    def _turn(self, row: Json, rejects: Rejects) -> Turn:
        return _validated(row, {"route": self._route_field or "route"}, rejects)


class TableReader:
    """Any table, or what a team's function makes of one.

    A turn's position is its row's number. In a query it is a keyed hash of the row, as rows may come in any
    order there, and others come and go.
    """

    def __init__(self, config: LogsConfig) -> None:
        self._config = config

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        for number, (line, row) in enumerate(self._rows(file, rejects)):
            position = _hashed(file, row) if isinstance(file.path, Query) else number
            with rejects.counting(file.name, line):
                yield line, position, outline_of(self._turn(row, rejects))

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        rows, passed = self._rows(file, Rejects()), 0
        for position in positions:
            for _, row in islice(rows, position - passed, position - passed + 1):
                yield self._turn(row, Rejects())
            passed = position + 1

    def find(self, file: LogFile, positions: Sequence[int]) -> Iterator[tuple[int, Turn]]:
        """Each turn of a query as it comes, after its place in `positions`, which are sorted."""
        is_found = bytearray(len(positions))
        for _, row in self._rows(file, Rejects()):
            position = _hashed(file, row)
            for place in range(bisect_left(positions, position), bisect_right(positions, position)):
                if is_found[place]:
                    break
                is_found[place] = True
                yield place, self._turn(row, Rejects())

    def _rows(self, file: LogFile, rejects: Rejects) -> Iterator[tuple[int, Json | Turn]]:
        """Each row after its line. A function's turns are read at once, as one bad turn costs its record."""
        config = self._config
        if not config.names_a_function:
            yield from containers.rows(file, rejects, _mapped(config).values())
            return
        function = load_function(file.root, config.format, newer_than=file.found_at)
        for line, record in containers.rows(file, rejects):
            with rejects.counting(file.name, line):
                given = _given(function, config.format, record)
                yield from [(line, turn(fields, config, rejects)) for fields in given]

    def _turn(self, row: Json | Turn, rejects: Rejects) -> Turn:
        return row if isinstance(row, Turn) else turn(row, self._config, rejects)


def _hashed(file: LogFile, row: Json | Turn) -> int:
    data = row.model_dump_json().encode() if isinstance(row, Turn) else queried.encoded(row)
    return int.from_bytes(hashlib.blake2b(file.key + data, digest_size=8).digest(), signed=True)


def recognises(row: Json, config: LogsConfig) -> bool:
    if config.columns and (named := config.columns.input or config.columns.output):
        return _has(row, named)
    if "input" not in row:
        return False
    return "request_id" in row or ("output" in row and _OF_TRACES.isdisjoint(row))


def turn(row: Json, config: LogsConfig, rejects: Rejects | None = None) -> Turn:
    mapped = _mapped(config)
    # A column named `system` that is mapped to the route is not also the system prompt.
    taken = {path for _, path in config.columns or ()}
    paths = {field: field for field in _FIELDS if field not in taken} | mapped
    fields = {}
    for field, path in paths.items():
        cell = row[path] if path in row else at(row, path) if "." in path else None
        if cell is not None and (value := _field(field, cell)) is not None:
            fields[field] = value
    if "output" not in fields and (_has(row, paths.get("output", "")) or fields.get("tool_calls")):
        fields["output"] = None
    if "ts" in fields:
        if (time := standard(fields["ts"])) is not None:  # Any other stays, for the index to count.
            fields["ts"] = time
        elif config.filter.since or config.filter.until:
            raise UnusableError(f"`{paths['ts']}` is ambiguous or no time; write it as 2026-01-31 09:30")
    if "request_id" not in fields:
        fields["request_id"] = _stable_id(fields)
    unmapped = {key: value for key, value in row.items() if key not in taken}
    return _validated(_understood(fields, unmapped | fields), paths, rejects or Rejects())


def _understood(fields: Json, row: Json, line: bytes | None = None) -> Json:
    """The fields with any API body in them read, and with what the `row` says about the turn."""
    asked, answered = fields.get("input"), fields.get("output")
    if may_be_a_body(asked) or may_be_a_body(answered):
        try:
            fields = fields | read_bodies(asked, answered)
        except UnusableError:
            require_ended(row, _OWN)  # A failure says why the rest is missing.
            raise
    is_plain = _PLAIN.issuperset(row)
    if not is_plain:
        # An app may force a call, and log its arguments as the answer.
        is_text = isinstance(answered, str | None) and not (answered or "").startswith(("{", "["))
        require_ended(row, _OWN, may_call=bool(fields.get("tool_calls")) or not is_text)
    if not (is_plain or about.KEYS.isdisjoint(row)):
        fields = {key: value for key, value in fields.items() if key not in _ABOUT} | about.about(row)
    calls = listed(fields.get("tool_calls")) if line is None or b"base64" in line else ()
    if calls and attachments_in([at(call, "result") for call in calls]):
        raise UnusableError(ATTACHED_ELSEWHERE)
    require_unmasked(asked)
    require_unmasked(answered)
    if line is None or may_be_cut(line):
        require_uncut([fields.get(field) for field in _SAID])
    return fields


def _validated(fields: Json, paths: dict[str, str], rejects: Rejects) -> Turn:
    """The turn. A fault names its field as the log does: `paths` says where each was read from."""
    try:
        return Turn.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
    field = str(fault["loc"][0])
    if field in _DISPENSABLE:
        rejects.malformed[paths.get(field, field)] += 1
        return _validated({key: value for key, value in fields.items() if key != field}, paths, rejects)
    missing = fault["type"] == "missing" and len(fault["loc"]) == 1
    raise UnusableError(f"`{paths.get(field, field)}` is {'missing' if missing else 'malformed'}")


def unused_columns(rows: list[Json], config: LogsConfig) -> list[str]:
    """The columns with a value that goes into no turn, and says nothing of how its call ended."""
    paths = {*_FIELDS, *_mapped(config).values()}
    used = {folded(name) for path in paths for name in (path, path.partition(".")[0])}
    filled = [(key, value) for row in rows for key, value in row.items() if value not in (None, "", [], {})]
    used |= {folded(key) for key, value in filled if tells_the_ending(key) or about.about({key: value})}
    spellings = {folded(key): key for key, _ in reversed(filled)}
    return sorted(key for plain, key in spellings.items() if plain not in used)


def _mapped(config: LogsConfig) -> dict[str, str]:
    mapped = {field: path for field, path in config.columns or () if path}
    return mapped | {"route": config.route_field} if config.route_field else mapped


def _has(row: Json, path: str) -> bool:
    """Whether the row has the path, even with a null there."""
    if path in row or at(row, path) is not None:
        return True
    parent, _, key = path.rpartition(".")
    holder = decoded(at(row, parent)) if parent else None
    return isinstance(holder, dict) and key in holder


def _field(field: str, value: Any) -> Any:
    """A cell's value, or None if it is empty. An empty output is a reply, and a user may type `NULL`."""
    if not isinstance(value, str) or field == "output":
        return value
    if field in ("input", "system"):
        return value or None
    if field in _NAMES:
        return value.strip() or None
    return None if value.strip().lower() in _NOTHING else _FROM_TEXT.get(field, str)(value)


def _stable_id(fields: Json) -> str:
    """An id from what the row says, so that it survives sorting, new rows and another container."""
    said = [jsontext.as_text(fields.get(field)) for field in ("ts", "route", "input", "output")]
    return made_up_id("row", [*said, fields.get("history") or None])


def _structure(text: str) -> Any:
    """JSON, or a list as pandas writes one. Anything else stays text."""
    with suppress(jsontext.JsonError):
        return jsontext.loads(text, nan_as_null=True)
    if text.lstrip().startswith("[") and len(text) <= _MAX_LITERAL_CHARACTERS:
        faults = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
        with suppress(*faults), warnings.catch_warnings(action="ignore"):  # A warning would quote the cell.
            return jsontext.loads(jsontext.dumps(ast.literal_eval(text.strip())))
    return text


def _tags(text: str) -> Any:
    if text.lstrip().startswith("["):
        return found if isinstance(found := _structure(text), list) else {}  # Malformed, rather than one tag.
    return [tag.strip() for tag in re.split(r"[,;|\n]", text) if tag.strip()]


def _number(text: str) -> float | str:
    """A cell's number, with a decimal point or comma, grouped or not. `1,234` is unclear, and stays text."""
    plain = re.sub(r"[\s'’]", "", text).removesuffix("ms")
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,}", plain):
        plain = plain.replace(",", "")
    elif re.fullmatch(r"\d{1,3}(\.\d{3})+,\d+|\d+,\d+", plain) and not re.fullmatch(
        r"[1-9]\d?\d?,\d{3}", plain
    ):
        plain = plain.replace(".", "").replace(",", ".")
    return float(plain) if re.fullmatch(r"\d{1,20}(\.\d*)?([eE][+-]?\d\d?)?", plain) else text


# No other field is decoded, since a user's text can look like JSON.
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "history": _structure,
    "tool_calls": _structure,
    "tools": _structure,
    "retrieval_context": _structure,
    "tags": _tags,
    "latency_ms": _number,
}


def _given(function: Any, name: str, record: Json) -> list[Json]:
    """The turns that a team's function makes of a record. An exception may quote it, so only a type shows."""
    try:
        returned = function(record)
        turns = [returned] if isinstance(returned, dict) else list(returned or ())
        given: list[Json] = jsontext.loads(jsontext.dumps(turns))
    except (Exception, SystemExit) as error:
        raise UnusableError(f"{name} failed with {type(error).__name__}") from None
    if not given:
        raise UnusableError(NO_RECORD)
    if not all(isinstance(fields, dict) for fields in given):
        raise UnusableError(f"{name} gave a turn that is not a dict")
    return given
