"""What each turn of a route did, worked out from the index alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Numbers = NDArray[np.int64]

MAX_LABELS = 50
"""A field with more distinct values is free text."""
_MIN_STOCK_REPLIES = 3
NOTABLE_SHARE = 0.0005
"""Half of 0.1%, so that a behaviour at that rate counts even in a log that happens to have less of it."""


@dataclass(frozen=True)
class Aspect:
    """One way to divide a route's turns."""

    kind: Literal["tools", "turns", "json", "output", "field"]
    codes: Numbers
    """Each turn's behaviour, counted from 0, or -1 for none. Their order depends on the secret key."""
    field: int | None = None
    """The hash of a JSON field's name."""


def aspects_of(rows: pa.Table) -> list[Aspect]:
    """`rows` are the turns of one route."""
    is_json = rows["json"].to_numpy()
    aspects = [Aspect("tools", coded(rows["tools"])), Aspect("turns", coded(rows["multi_turn"]))]
    if is_json.any() and not is_json.all():
        aspects.append(Aspect("json", coded(rows["json"])))
    prose = np.flatnonzero(~is_json)
    if len(prose):
        outputs = coded(rows["output_hash"].take(prose))
        if not _are_labels(outputs):
            outputs = _stock_replies(outputs, rows["input_hash"].to_numpy()[prose])
        aspects.append(Aspect("output", _spread(outputs, prose, len(rows))))
    return [*aspects, *_fields(rows)]


def coded(values: "pa.ChunkedArray | pa.Array | Numbers") -> Numbers:
    """A small number for each distinct value."""
    array = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else pa.array(values)
    if pa.types.is_dictionary(array.type):  # Its own numbers may have gaps.
        array = array.indices
    return np.asarray(array.dictionary_encode().indices, dtype=np.int64)


def repeated(values: Numbers) -> Numbers:
    """The places of the values that occur more than once. Sorting is far faster than `coded` if few do."""
    in_order = np.sort(values)
    again = in_order[1:][in_order[1:] == in_order[:-1]]
    return np.flatnonzero(pc.is_in(pa.array(values), pa.array(again)).to_numpy(zero_copy_only=False))


def places_of(codes: Numbers) -> list[Numbers]:
    """Where each code from 0 up stands, in order."""
    counts = np.bincount(codes)
    narrow = codes.astype(np.min_scalar_type(len(counts)))  # NumPy sorts these in linear time.
    return np.split(np.argsort(narrow, kind="stable"), np.cumsum(counts)[:-1])


def _are_labels(codes: Numbers) -> bool:
    """Few values, which recur. In a small log, free text has few values too, but each only once."""
    return bool(codes.max() < min(MAX_LABELS, len(codes) // 2))


def _stock_replies(outputs: Numbers, inputs: Numbers) -> Numbers:
    """Among free text, the replies given word for word to different inputs, as a refusal often is."""
    least = max(_MIN_STOCK_REPLIES, NOTABLE_SHARE * len(outputs))
    common = np.bincount(outputs)[outputs] >= least
    pairs = pa.table({"output": outputs[common], "input": inputs[common]}).group_by(["output", "input"])
    stock = np.flatnonzero(np.bincount(pairs.aggregate([])["output"].to_numpy()) >= _MIN_STOCK_REPLIES)
    codes = np.full(outputs.max() + 1, -1)
    if len(stock) <= MAX_LABELS:
        codes[stock] = np.arange(len(stock))
    return codes[outputs]


def _fields(rows: pa.Table) -> Iterator[Aspect]:
    lists = rows["field_hash"].combine_chunks()
    turns, names = pc.list_parent_indices(lists).to_numpy(), lists.flatten().to_numpy()
    values = rows["value_hash"].combine_chunks().flatten().to_numpy()
    objects = pc.sum(rows["json"]).as_py()
    for places in places_of(coded(names)):
        if len(places) < max(2, NOTABLE_SHARE * len(rows)):
            continue  # A name that seldom recurs is data, such as an id used as a key.
        codes = coded(values[places])
        constant = len(places) == objects and not codes.any()
        if _are_labels(codes) and not constant:
            yield Aspect("field", _spread(codes, turns[places], len(rows)), int(names[places[0]]))


def _spread(codes: Numbers, turns: Numbers, size: int) -> Numbers:
    spread = np.full(size, -1)
    spread[turns] = codes
    return spread
