"""The turns in which an agent keeps or breaks its rules, though it calls no tool or only one.

An agent's many combinations of tools would crowd them out, so each kind has a share of the cases.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regress_pipeline.datasets.versions.manifest import ENOUGH_FOR_A_BEHAVIOUR
from regress_pipeline.logs.index import Numbers
from regress_pipeline.model.tool_names import by_name

_LEAST, _MOST = 0.05, 0.2
_MOST_PLAIN = 0.6
"""Where plain answers are more of the traffic, the rest is kept for the turns with calls to come first."""

Rows = NDArray[np.bool_]


def tool_sets(rows: pa.Table) -> tuple[list[list[str]], Numbers]:
    """The sets of tools that a route's turns call, and each row's place among them."""
    column = rows["tools"].combine_chunks()
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    sets: list[list[str]] = [names.split(", ") if names else [] for names in encoded.dictionary.to_pylist()]
    return sets, encoded.indices.to_numpy()


def reserved(rows: pa.Table, budget: int) -> list[tuple[Rows, float]]:
    """The hand-offs, the turns just before a write and the plain answers, each with its share of cases.

    A route with only plain answers to protect, and few combinations of tools, needs no shares.
    """
    sets, places = tool_sets(rows)
    kinds = [{guess.kind if (guess := by_name(name)) else "write" for name in names} for names in sets]
    hands_off, writes = (np.array([kind in own for own in kinds])[places] for kind in ("hand-off", "write"))
    is_plain = np.array([not own for own in kinds])[places]
    if is_plain.all():
        return []
    followed = rows["before_hash"].filter(pa.array(writes)).unique()
    asks = pc.is_in(rows["said_hash"], followed).to_numpy() & ~writes & ~hands_off
    combinations = sum(len(sets[place]) > 1 for place in np.unique(places))
    if not (hands_off.any() or asks.any() or ENOUGH_FOR_A_BEHAVIOUR * combinations > _MOST * budget):
        return []
    shares = [(own, min(max(2 * own.mean(), _LEAST), _MOST)) for own in (hands_off, asks)]
    return [
        (own, share) for own, share in (*shares, (is_plain, min(is_plain.mean(), _MOST_PLAIN))) if own.any()
    ]
