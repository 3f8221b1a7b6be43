"""What each turn of a route did, worked out from the index alone, and put into words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct
from numpy.typing import NDArray

from regress_pipeline.datasets.versions.manifest import MULTI_TURN, SINGLE_TURN, Stratum
from regress_pipeline.formats import jsontext
from regress_pipeline.grouping import grouped
from regress_pipeline.logs.index import Numbers, fields_of
from regress_pipeline.logs.turn import Turn
from regress_pipeline.model.case import Case

UNNAMED = "a label with no case"
MAX_LABELS = 50
"""A field with more distinct values is free text."""
_MIN_STOCK_REPLIES = 3
NOTABLE_SHARE = 0.0005
"""Half of 0.1%, so that a behaviour at that rate counts even in a log that happens to have less of it."""

_MAX_QUOTED = 200
"""A longer label is not quoted at all: cut short, personal data in it might escape the scrubber."""


class Aspect(Struct, frozen=True):
    """One way to divide a route's turns."""

    kind: Literal["tools", "turns", "json", "output", "field"]
    codes: Numbers
    """Each turn's behaviour, counted from 0, or -1 for none. Their order depends on the secret key."""
    field: int | None = None
    """The hash of a JSON field's name."""


def aspects_of(rows: pa.Table) -> list[Aspect]:
    """The ways to divide `rows`, which are the turns of one route."""
    is_json = rows["json"].to_numpy()
    is_multi_turn = rows["multi_turn"].to_numpy()
    aspects = [Aspect("tools", coded(rows["tools"])), Aspect("turns", _two_ways(is_multi_turn))]
    if is_json.any() and not is_json.all():
        aspects.append(Aspect("json", _two_ways(is_json)))
    prose = np.flatnonzero(~is_json)
    if len(prose):
        outputs, inputs = (rows[name].to_numpy()[prose] for name in ("output_hash", "input_hash"))
        codes = coded(outputs) if _are_labels(outputs) else _stock_replies(outputs, inputs)
        aspects.append(Aspect("output", _spread(codes, prose, len(rows))))
    return [*aspects, *_fields(rows)]


def coded(values: "pa.ChunkedArray | pa.Array | Numbers") -> Numbers:
    """A small number for each distinct value."""
    array = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else pa.array(values)
    if pa.types.is_dictionary(array.type):  # Its own numbers may have gaps.
        array = array.indices
    return np.asarray(array.dictionary_encode().indices, dtype=np.int64)


def distinct(values: Numbers) -> int:
    return len(pc.unique(pa.array(values)))


def repeated(values: Numbers, times: int = 2) -> Numbers:
    """The places of the values that occur so many times or more."""
    in_order = np.sort(values)
    later = in_order[times - 1 :]
    again = later[later == in_order[: len(later)]]
    if not len(again):
        return np.empty(0, np.int64)
    return np.flatnonzero(pc.is_in(pa.array(values), pa.array(again)).to_numpy(zero_copy_only=False))


def places_of(codes: Numbers) -> list[Numbers]:
    """Where each code from 0 up stands, in order."""
    counts = np.bincount(codes)
    narrow = codes.astype(np.min_scalar_type(len(counts)))  # NumPy sorts these in linear time.
    return np.split(np.argsort(narrow, kind="stable"), np.cumsum(counts)[:-1])


def _two_ways(flags: NDArray[np.bool_]) -> Numbers:
    return np.asarray(flags != flags[0], np.int64)


def _are_labels(values: Numbers) -> bool:
    """Few values, which recur. In a small log, free text has few values too, but each only once."""
    most = min(MAX_LABELS, len(values) // 2)
    return distinct(values[: 10 * MAX_LABELS]) <= most and distinct(values) <= most


def _stock_replies(outputs: Numbers, inputs: Numbers) -> Numbers:
    """Among free text, the replies given word for word to different inputs, as a refusal often is."""
    times = max(_MIN_STOCK_REPLIES, math.ceil(NOTABLE_SHARE * len(outputs)))
    buckets = outputs & 0xFFFF  # Counting these rules out nearly all, at a tenth of the cost of sorting.
    common = np.flatnonzero((np.bincount(buckets) >= times)[buckets])
    common = common[repeated(outputs[common], times)]
    replies = coded(outputs[common])
    pairs = pa.table({"reply": replies, "input": inputs[common]}).group_by(["reply", "input"]).aggregate([])
    is_stock = np.bincount(pairs["reply"].to_numpy()) >= _MIN_STOCK_REPLIES
    codes = np.where(is_stock & (is_stock.sum() <= MAX_LABELS), is_stock.cumsum() - 1, -1)
    return _spread(codes[replies], common, len(outputs))


def _fields(rows: pa.Table) -> Iterator[Aspect]:
    lists = rows["field_hash"].combine_chunks()
    turns, names = pc.list_parent_indices(lists).to_numpy(), lists.flatten().to_numpy()
    values = rows["value_hash"].combine_chunks().flatten().to_numpy()
    objects = pc.sum(rows["json"]).as_py()
    for places in places_of(coded(names)):
        if len(places) < max(2, NOTABLE_SHARE * len(rows)):
            continue  # A name that seldom recurs is data, such as an id used as a key.
        if not _are_labels(values[places]):
            continue
        codes = coded(values[places])
        if len(places) < objects or codes.any():  # A constant tells no turns apart.
            yield Aspect("field", _spread(codes, turns[places], len(rows)), int(names[places[0]]))


def _spread(codes: Numbers, turns: Numbers, size: int) -> Numbers:
    spread = np.full(size, -1)
    spread[turns] = codes
    return spread


def strata_of(
    route: str, rows: pa.Table, aspects: list[Aspect], drawn: Mapping[int, Turn]
) -> list[tuple[Stratum, Numbers]]:
    """Behaviours in words, each with its rows: tools, then single and multi-turn, then labels.

    The index has a label only as a hash, so a drawn turn supplies its text.
    """
    groups = [sorted(_strata(route, rows, aspect, drawn), key=_commonest) for aspect in aspects]
    labels = sorted(groups[2:], key=lambda group: [(s.behaviour, s.logged, s.drawn) for s, _ in group])
    return [stratum for group in [*groups[:2], *labels] for stratum in group]


def behaviours_of(case: Case) -> set[str]:
    """A case's behaviours, in the words of `strata_of`. Any value of its output may be a label."""
    if turns := case.logged_turns:
        called = sorted({call.name for turn in turns for call in turn.tools})
        return {_tools(", ".join(called)), MULTI_TURN if len(turns) > 1 else SINGLE_TURN}
    output = (case.expected_text or jsontext.as_text(case.expect.json_)).strip()
    fields = fields_of(output)
    return {
        _tools(", ".join(sorted({call.name for call in case.expect.tools or []}))),
        MULTI_TURN if case.history else SINGLE_TURN,
        _form(fields is not None),
        _label("output", output),
        *(_label(name, value) for name, value in (fields or {}).items()),
    }


def _commonest(found: tuple[Stratum, Numbers]) -> tuple[int, str, int]:
    stratum, _ = found
    return -stratum.logged, stratum.behaviour, stratum.drawn


def _strata(
    route: str, rows: pa.Table, aspect: Aspect, drawn: Mapping[int, Turn]
) -> Iterator[tuple[Stratum, Numbers]]:
    behaviours = places_of(aspect.codes + 1)[1:]
    if aspect.kind == "output" and [len(turns) for turns in behaviours] == [len(rows)]:
        return  # A constant tells no turns apart.
    cases = grouped((aspect.codes[row], row) for row in drawn)
    for code, turns in enumerate(behaviours):
        row = cases[code][0] if cases[code] else int(turns[0])
        (indexed,) = rows.slice(row, 1).to_pylist()
        behaviour = _behaviour(indexed, aspect, drawn.get(row))
        stratum = Stratum(route=route, behaviour=behaviour, logged=len(turns), drawn=len(cases[code]))
        if aspect.kind == "tools" and indexed["tools"]:
            stratum.tools = indexed["tools"].split(", ")
        yield stratum, turns


def _behaviour(row: dict[str, Any], aspect: Aspect, turn: Turn | None) -> str:
    if aspect.kind == "tools":
        return _tools(row["tools"])
    if aspect.kind == "turns":
        return MULTI_TURN if row["multi_turn"] else SINGLE_TURN
    if aspect.kind == "json":
        return _form(row["json"])
    if turn is None:
        return UNNAMED
    if aspect.field is None:
        return _label("output", turn.output.strip())
    name, value = list((fields_of(turn.output.strip()) or {}).items())[row["field_hash"].index(aspect.field)]
    return _label(name, value)


def _tools(names: str) -> str:
    return f"tools: {names}" if names else "no tool"


def _form(is_json: bool) -> str:
    return "JSON output" if is_json else "output that is not a JSON object"


def _label(name: str, value: Any) -> str:
    return f"{_quoted(name)} = {_quoted(value if isinstance(value, str) else jsontext.dumps(value))}"


def _quoted(text: str) -> str:
    return " ".join(text.split()) or "(empty)" if len(text) <= _MAX_QUOTED else f"({len(text):,} characters)"
