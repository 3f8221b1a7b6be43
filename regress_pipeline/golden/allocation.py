"""Which turns of a route to draw: the edge cases, then two of each behaviour, then the log's mix.

Hashes made with the secret key only ever group turns. Every order comes from `rank` and `lot`.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from regress_pipeline.golden.behaviours import Aspect, Numbers, coded
from regress_pipeline.golden.mix import ENOUGH_FOR_A_BEHAVIOUR


def allocate(rows: pa.Table, aspects: list[Aspect], budget: int) -> list[int]:
    """Row numbers, no two of them with the same input."""
    cells = _cells(aspects)
    inputs, edge, rank = (rows[name].to_numpy() for name in ("input_hash", "edge", "rank"))
    candidates = _one_per_input(rows, cells)
    candidates = candidates[np.argsort(rank[candidates])]
    drawn: dict[int, int] = {}

    def take(turns: Iterable[int], until: int) -> None:
        for turn in turns:
            if len(drawn) >= until:
                return
            drawn.setdefault(inputs[turn], int(turn))

    take(candidates[edge[candidates]], len(rows))
    behaviours = _by_need(aspects, candidates)
    for wanted in range(1, ENOUGH_FOR_A_BEHAVIOUR + 1):
        for codes, code, turns in behaviours:
            if len(drawn) < budget and np.count_nonzero(codes[list(drawn.values())] == code) < wanted:
                take(turns, len(drawn) + 1)
    take(_in_proportion(candidates, list(drawn.values()), cells, rank), budget)
    return list(drawn.values())


def _cells(aspects: list[Aspect]) -> Numbers:
    """A number for each combination of behaviours."""
    cells = aspects[0].codes
    for aspect in aspects[1:]:
        cells = coded(cells * (aspect.codes.max() + 2) + aspect.codes + 1)
    return cells


def _one_per_input(rows: pa.Table, cells: Numbers) -> Numbers:
    """Chosen by a lot of its own, so that an input's chance does not grow with its repeats.

    An input that met with several behaviours stays a candidate for each.
    """
    inputs = coded(rows["input_hash"])
    groups = coded(inputs * (cells.max() + 1) + cells)
    lots = np.where(rows["edge"].to_numpy(), 0, 1 << 62) + rows["lot"].to_numpy()
    best = np.full(groups.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(best, groups, lots)
    winners = np.flatnonzero(lots == best[groups])
    chosen = np.empty_like(best)
    chosen[groups[winners]] = winners  # Only a line that was logged twice wins twice.
    return chosen[~np.isin(inputs[chosen], inputs[rows["excluded"].to_numpy()])]


def _by_need(aspects: list[Aspect], candidates: Numbers) -> list[tuple[Numbers, int, Numbers]]:
    """Each behaviour with its candidates, the commonest first: those come first if the budget runs out."""
    found = []
    for aspect in aspects:
        codes = aspect.codes[candidates]
        order = np.argsort(codes.astype(np.min_scalar_type(-len(np.bincount(codes + 1)) - 1)), kind="stable")
        logged = np.bincount(aspect.codes + 1)
        for code, places in enumerate(np.split(order, np.cumsum(np.bincount(codes + 1))[:-1]), start=-1):
            if code >= 0 and len(places):
                found.append(
                    ((-logged[code + 1], places[:8].tolist()), (aspect.codes, code, candidates[places]))
                )
    return [behaviour for _, behaviour in sorted(found, key=lambda pair: pair[0])]


def _in_proportion(candidates: Numbers, drawn: list[int], cells: Numbers, rank: Numbers) -> Numbers:
    """Systematic sampling: a cell's turns are spaced evenly, and the closer the more often it was logged."""
    rest = candidates[~np.isin(candidates, drawn)]
    rest = rest[np.argsort(cells[rest].astype(np.min_scalar_type(cells.max())), kind="stable")]
    cell, logged = cells[rest], np.bincount(cells)
    first = np.searchsorted(cell, np.arange(len(logged)))[cell]
    place = np.arange(len(rest)) - first + np.bincount(cells[drawn], minlength=len(logged))[cell]
    start = (rank[rest[first]] % (1 << 32)) / (1 << 32)
    return rest[np.argsort((place + start) / logged[cell])]
