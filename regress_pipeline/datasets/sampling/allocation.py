"""Which turns of a route to draw: the edge cases, then two of each behaviour, then the log's mix.

Hashes made with the secret key only ever group turns. Every order comes from `rank` and `lot`.
"""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regress_pipeline.datasets.sampling.behaviours import NOTABLE_SHARE, Aspect, coded, places_of
from regress_pipeline.datasets.versions.manifest import ENOUGH_FOR_A_BEHAVIOUR
from regress_pipeline.logs.index.building import Numbers

_TIE_BREAKERS = 8
"""Of two behaviours that are equally common, the one whose first candidates rank higher goes first."""


class _Behaviour(NamedTuple):
    aspect: Aspect
    code: int
    logged: int
    candidates: Numbers

    def count_in(self, turns: list[int]) -> int:
        return int(np.count_nonzero(self.aspect.codes[turns] == self.code))


def allocate(rows: pa.Table, aspects: list[Aspect], repeats: Numbers, budget: int) -> list[int]:
    """Row numbers, no two of them with the same input. `repeats` are the rows whose input recurs."""
    cells = _cells(aspects)
    inputs, edge, rank = (rows[name].to_numpy() for name in ("input_hash", "edge", "rank"))
    candidates = _within_reach(_one_per_input(rows, repeats, cells), cells, edge, rank, budget)
    drawn: dict[int, int] = {}

    def take(turns: Iterable[int], until: int) -> None:
        for turn in turns:
            if len(drawn) >= until:
                return
            drawn.setdefault(inputs[turn], int(turn))

    def cover(behaviours: list[_Behaviour], until: int) -> None:
        for wanted, behaviour in product(range(1, ENOUGH_FOR_A_BEHAVIOUR + 1), behaviours):
            if len(drawn) < until and behaviour.count_in(list(drawn.values())) < wanted:
                take(behaviour.candidates, len(drawn) + 1)

    take(candidates[edge[candidates]], len(rows))
    behaviours, notable = _behaviours(aspects, candidates), NOTABLE_SHARE * len(rows)
    cover([behaviour for behaviour in behaviours if behaviour.logged >= notable], budget)
    # A long tail of oddities must leave room for ordinary traffic.
    cover(behaviours, min(budget, (len(drawn) + budget + 1) // 2))
    take(_in_proportion(candidates, list(drawn.values()), cells, rank), budget)
    return list(drawn.values())


def _cells(aspects: list[Aspect]) -> Numbers:
    """A number for each combination of behaviours."""
    cells = aspects[0].codes
    for aspect in aspects[1:]:
        cells = coded(cells * (aspect.codes.max() + 2) + aspect.codes + 1)
    return cells


def _one_per_input(rows: pa.Table, repeats: Numbers, cells: Numbers) -> Numbers:
    """Chosen by a lot of its own, so that an input's chance does not grow with its repeats.

    An input that met with several behaviours stays a candidate for each.
    """
    inputs = rows["input_hash"].to_numpy()
    stays = ~np.isin(inputs, inputs[rows["excluded"].to_numpy()])
    groups = coded(coded(inputs[repeats]) * (cells.max() + 1) + cells[repeats])
    lots = (np.where(rows["edge"].to_numpy(), 0, 1 << 62) + rows["lot"].to_numpy())[repeats]
    best = np.full(len(repeats), np.iinfo(np.int64).max)
    np.minimum.at(best, groups, lots)
    winners = np.flatnonzero(lots == best[groups])
    winners = winners[np.unique(groups[winners], return_index=True)[1]]  # A line logged twice wins twice.
    stays[np.delete(repeats, winners)] = False
    return np.flatnonzero(stays)


def _within_reach(
    candidates: Numbers, cells: Numbers, edge: NDArray[np.bool_], rank: Numbers, budget: int
) -> Numbers:
    """By rank. A cell's inputs all differ, so the budget is spent before any but its first are looked at."""
    kept, ranks, reach = edge[candidates], rank[candidates], max(budget, _TIE_BREAKERS)
    for places in places_of(cells[candidates]):
        kept[places if len(places) <= reach else places[np.argpartition(ranks[places], reach)[:reach]]] = True
    near: Numbers = candidates[kept][np.argsort(ranks[kept])]
    return near


def _behaviours(aspects: list[Aspect], candidates: Numbers) -> list[_Behaviour]:
    """The commonest first, as those are the ones to cover if the budget runs out."""
    found = []
    for aspect in aspects:
        logged = np.bincount(aspect.codes + 1)[1:]
        for code, places in enumerate(places_of(aspect.codes[candidates] + 1)[1:]):
            if len(places):
                behaviour = _Behaviour(aspect, code, logged[code], candidates[places])
                found.append((behaviour, places[:_TIE_BREAKERS].tolist()))
    return [behaviour for behaviour, _ in sorted(found, key=lambda pair: (-pair[0].logged, pair[1]))]


def _in_proportion(candidates: Numbers, drawn: list[int], cells: Numbers, rank: Numbers) -> Numbers:
    """Systematic sampling: a cell's turns are spaced evenly, and the closer the more often it was logged."""
    rest = candidates[~np.isin(candidates, drawn)]
    rest = rest[np.concatenate(places_of(cells[rest]))]
    cell, logged = cells[rest], np.bincount(cells)
    first = np.searchsorted(cell, np.arange(len(logged)))[cell]
    place = np.arange(len(rest)) - first + np.bincount(cells[drawn], minlength=len(logged))[cell]
    start = (rank[rest[first]] % (1 << 32)) / (1 << 32)
    return rest[np.argsort((place + start) / logged[cell])]
