"""Drawing turns from the index, and fetching just those from the logs.

A route gives its edge cases, some thumbs-down turns, two of each behaviour, an agent's turns that carry
policy, and then the log's mix. Hashes made with the secret key only ever group turns. Every order comes
from `rank` and `lot`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.config.schema import DatasetConfig
from regress_pipeline.datasets.sampling.behaviours import (
    NOTABLE_SHARE,
    Aspect,
    aspects_of,
    coded,
    distinct,
    places_of,
    repeated,
    strata_of,
)
from regress_pipeline.datasets.sampling.conversations import conversations_in, joined, one_row_each
from regress_pipeline.datasets.sampling.policy import Rows, reserved, tool_sets
from regress_pipeline.datasets.versions.manifest import ENOUGH_FOR_A_BEHAVIOUR, FEWEST_ON_A_ROUTE, Stratum
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.attachments import Keep, detached
from regress_pipeline.logs.index import Index, NameScrubber, Numbers, reading_index
from regress_pipeline.logs.reader import turns_at
from regress_pipeline.logs.sources import LogFiles
from regress_pipeline.logs.turn import Turn
from regress_pipeline.storage.attachments import reference_to
from regress_pipeline.storage.database import connect, sql_file

_Fetch = Callable[[pa.Table], Iterator[tuple[int, Turn]]]

_BEHAVIOUR = ["field_hash", "value_hash", "input_hash", "output_hash", "tools", "multi_turn", "edge", "json"]
_LINKS = ["conversation_hash", "said_hash", "before_hash"]
_CONVERSATIONS = 10
"""No conversation gives more than one in so many of a route's cases, while there are others to draw from."""

_DISLIKED = 4
"""Thumbs-down turns are at most one in so many of a route's cases: they have no answer to compare with."""

_TIE_BREAKERS = 8
"""Of two behaviours that are equally common, the one whose first candidates rank higher goes first."""


@dataclass(frozen=True)
class Sample:
    turns: list[Turn]
    """Raw text, by route and id, which are those of the index. No two have the same id."""
    distinct: int
    """How many turns the logs hold once repeats are dropped."""
    shared_ids: int
    """Logged turns whose id another turn has too."""
    renamed: int
    mix: list[Stratum]
    """May quote raw labels."""
    rows: list[Numbers] = field(compare=False)
    """For each of those, its rows in the index."""


def draw(
    index: Path,
    logs: LogFiles,
    config: LogsConfig,
    names: NameScrubber,
    settings: DatasetConfig,
    *,
    exclude: Collection[str] = (),
    among: Rows | None = None,
    keep: Keep = reference_to,
) -> Sample:
    """Draws a version's turns from the index, and fetches them.

    Neither the turns whose ids are in `exclude` nor their repeats are drawn, so there may be none.
    With `among`, a route gives its edge and thumbs-down turns and those rows alone: fewer, the rarer.
    `keep` is given the drawn turns' attachments, and no others.
    """
    logs = names.files(logs)
    fetch = partial(_fetch, logs, config, names)
    with reading_index(index, logs) as indexed:
        chances, shared_ids = _chances(indexed, fetch, settings.seed, exclude)
        routes, numbers, inputs = [], [], 0
        whole: dict[int, Numbers] = {}
        for route, members, rows in _routes(indexed, chances, timed=bool(settings.conversations)):
            conversations = conversations_in(rows) if settings.conversations else []
            if conversations:
                turns_of = [members[own] for own in conversations]
                members, rows = np.array([own[0] for own in turns_of]), one_row_each(rows, conversations)
            aspects, hashes = aspects_of(rows), rows["input_hash"].to_numpy()
            repeats = repeated(hashes)
            inputs += len(rows) - len(repeats) + distinct(hashes[repeats])
            budget, wanted = settings.per_route or 0, None
            if among is not None:
                budget = min(budget, max(FEWEST_ON_A_ROUTE, round(budget * among[members].mean())))
                wanted = among[members]
            chosen = _allocate(rows, aspects, repeats, budget, wanted)
            routes.append((route, members, rows, aspects, chosen))
            numbers += members[chosen].tolist()
            whole |= {int(members[row]): turns_of[row] for row in chosen if conversations}
        places = indexed.places(np.concatenate([np.array(numbers, np.int64), *whole.values()]))
    fetched = dict(fetch(places, keep))
    for number, place in enumerate(places.to_pylist()):
        fetched[number].request_id, fetched[number].route = place["id"], place["route"]
    by_row = {row: fetched[number] for number, row in enumerate(places["row"].to_pylist())}
    by_row |= {row: joined([by_row[each] for each in own]) for row, own in whole.items()}
    mix, strata_rows = [], []
    for route, members, rows, aspects, chosen in routes:
        for stratum, own in strata_of(route, rows, aspects, {row: by_row[members[row]] for row in chosen}):
            mix.append(stratum)
            strata_rows.append(members[own])
    turns = sorted(
        map(by_row.__getitem__, numbers), key=lambda turn: (turn.route, turn.request_id, _content(turn))
    )
    return Sample(turns, inputs, shared_ids, _tell_apart(turns, exclude), mix, strata_rows)


def _chances(
    index: Index, fetch: _Fetch, seed: int, exclude: Collection[str]
) -> tuple[dict[str, np.ndarray], int]:
    """Each row's random numbers and whether it is excluded, and how many rows share an id."""
    written = index.column("id")
    ids = _logged_ids(written, index, fetch)
    numbers = _random_numbers(ids, np.zeros(len(ids), np.uint64), seed)
    shared = repeated(numbers["rank"])
    if len(shared):
        # An unkeyed hash of text, so it is made here, in memory, and is not in the index.
        contents = np.zeros(len(shared), np.uint64)
        for number, turn in fetch(index.places(shared)):
            contents[number] = int(_content(turn), 16)
        for name, values in _random_numbers(ids.take(shared), contents, seed).items():
            numbers[name][shared] = values
    excluded = pc.is_in(written, pa.array(list(exclude), pa.string())).to_numpy()
    return {**numbers, "excluded": excluded}, len(shared)


def _logged_ids(written: pa.ChunkedArray, index: Index, fetch: _Fetch) -> pa.ChunkedArray:
    """The ids as logged. One that the index rewrote depends on the secret key, and the draw must not."""
    are_new = index.column("new_id").to_numpy()
    if not are_new.any():
        return written
    logged = [""] * int(are_new.sum())
    for number, turn in fetch(index.places(np.flatnonzero(are_new))):
        logged[number] = turn.request_id
    return pc.replace_with_mask(written, pa.array(are_new), pa.array(logged, pa.string()))


def _random_numbers(ids: pa.ChunkedArray, contents: np.ndarray, seed: int) -> dict[str, Numbers]:
    with connect(threads=1) as database:
        database.register("identities", pa.table({"id": ids, "content": contents}))
        return dict(database.execute(sql_file(__package__, "sample.sql"), {"seed": str(seed)}).fetchnumpy())


def _routes(
    index: Index, chances: dict[str, np.ndarray], *, timed: bool
) -> Iterator[tuple[str, Numbers, pa.Table]]:
    """Each route with its rows' numbers, and those rows less their places."""
    names = index.column("route")
    members = {names[rows[0]].as_py(): rows for rows in places_of(coded(names))}
    routes = sorted(members)
    order = np.concatenate([members[route] for route in routes])
    columns = {
        name: index.column(name).take(order) for name in (*_BEHAVIOUR, "disliked", *_LINKS, *["time"] * timed)
    }
    grouped = pa.table(columns | {name: values[order] for name, values in chances.items()})
    for route in routes:
        yield route, members[route], grouped.slice(0, len(members[route]))
        grouped = grouped.slice(len(members[route]))


def _fetch(
    logs: LogFiles, config: LogsConfig, names: NameScrubber, rows: pa.Table, keep: Keep = reference_to
) -> Iterator[tuple[int, Turn]]:
    """Each row's number and turn, with one pass over each file."""
    files = {file.name: file for file in logs.files}
    positions, ids = rows["position"].to_numpy(), rows["id"].combine_chunks()
    for members in filter(len, places_of(coded(rows["file"])) if len(rows) else ()):
        file, numbers = files[rows["file"][members[0]].as_py()], members[np.argsort(positions[members])]
        lacking = len(numbers)
        # There may be millions, so they stay in arrays.
        for place, turn in turns_at(file, config, positions[numbers].data):
            number = int(numbers[place])
            if names.written(turn.request_id) != ids[number].as_py():
                break
            lacking -= 1
            yield number, detached(turn, keep)
        if lacking:
            raise file.changed()


def _content(turn: Turn) -> str:
    about = {"ts", "conversation_id", "retrieval_context", "feedback"}
    unused = set() if turn.input_attachments else {"input_attachments"}
    return jsontext.digest(turn.model_dump(exclude=about | unused))[:16]


def _tell_apart(turns: list[Turn], taken: Collection[str]) -> int:
    """Number the second and later turns of an id, and say how many there were."""
    logged = {turn.request_id for turn in turns}
    used = logged.union(taken)
    last_number: dict[str, int] = {}
    for turn in turns:
        number = last_number.get(turn.request_id, 0) + 1
        while number > 1 and f"{turn.request_id}~{number}" in used:
            number += 1
        last_number[turn.request_id] = number
        if number > 1:
            turn.request_id += f"~{number}"
    return len(turns) - len(logged)


class _Behaviour(NamedTuple):
    aspect: Aspect
    code: int
    logged: int
    candidates: Numbers

    def count_in(self, turns: list[int]) -> int:
        return int(np.count_nonzero(self.aspect.codes[turns] == self.code))


def _allocate(
    rows: pa.Table, aspects: list[Aspect], repeats: Numbers, budget: int, among: Rows | None
) -> list[int]:
    """Row numbers, no two of them with the same input. `repeats` are the rows whose input recurs."""
    shares = reserved(rows, budget)
    cells = _cells([*aspects, *(Aspect("tools", own.astype(np.int64)) for own, _ in shares)])
    inputs, edge, rank = (rows[name].to_numpy() for name in ("input_hash", "edge", "rank"))
    is_disliked = rows["disliked"].to_numpy() & ~edge
    candidates = _one_per_input(rows, repeats, cells, is_disliked)
    disliked, candidates = candidates[is_disliked[candidates]], candidates[~is_disliked[candidates]]
    if among is not None:
        candidates = candidates[(among | edge)[candidates]]
    disliked = _few_disliked(disliked[np.argsort(rank[disliked])], candidates, inputs, budget)
    if not len(candidates):
        return list(map(int, disliked))
    candidates = _within_reach(_few_per_conversation(rows, candidates, budget), cells, edge, rank, budget)
    drawn: dict[int, int] = {}

    def take(turns: Iterable[int], until: int) -> None:
        for turn in turns:
            if len(drawn) >= until:
                return
            drawn.setdefault(inputs[turn], int(turn))

    def cover(behaviours: list[_Behaviour], until: int) -> None:
        for wanted, behaviour in product(range(1, ENOUGH_FOR_A_BEHAVIOUR + 1), behaviours):
            if (
                len(drawn) < until
                and behaviour.count_in([t for t in drawn.values() if not is_disliked[t]]) < wanted
            ):
                take(behaviour.candidates, len(drawn) + 1)

    take(candidates[edge[candidates]], len(rows))
    take(disliked, budget)
    behaviours, notable = _behaviours(aspects, candidates), NOTABLE_SHARE * len(rows)
    usual = [behaviour for behaviour in behaviours if behaviour.logged >= notable]
    if shares:
        cover(_without_further_combinations(usual, aspects[0], rows), budget)
    for own, share in shares:
        held = [turn for turn in drawn.values() if own[turn]]
        until = min(budget, len(drawn) + round(share * budget) - len(held))
        take(_in_proportion(candidates[own[candidates]], held, cells, rank), until)
    cover(usual, budget)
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


def _one_per_input(rows: pa.Table, repeats: Numbers, cells: Numbers, disliked: Rows) -> Numbers:
    """One row for each input, by a lot of its own, so that its chance does not grow with its repeats.

    An input that met with several behaviours stays a candidate for each, and so does one that was disliked.
    """
    inputs = rows["input_hash"].to_numpy()
    stays = ~np.isin(inputs, inputs[rows["excluded"].to_numpy()])
    kinds = np.where(disliked[repeats], 0, cells[repeats] + 1)
    groups = coded(coded(inputs[repeats]) * (cells.max() + 2) + kinds)
    lots = (np.where(rows["edge"].to_numpy(), 0, 1 << 62) + rows["lot"].to_numpy())[repeats]
    best = np.full(len(repeats), np.iinfo(np.int64).max)
    np.minimum.at(best, groups, lots)
    winners = np.flatnonzero(lots == best[groups])
    winners = winners[np.unique(groups[winners], return_index=True)[1]]  # A line logged twice wins twice.
    stays[np.delete(repeats, winners)] = False
    return np.flatnonzero(stays)


def _few_disliked(disliked: Numbers, others: Numbers, inputs: Numbers, budget: int) -> Numbers:
    """The first of the disliked turns: their share of the budget, and of the inputs that others have too."""
    if not len(disliked):
        return disliked
    asked = np.unique(inputs[others])
    displaces = np.isin(inputs[disliked], asked)
    kept: Numbers = disliked[~displaces | (displaces.cumsum() <= -(-len(asked) // _DISLIKED))]
    return kept[: -(-budget // _DISLIKED)]


def _few_per_conversation(rows: pa.Table, candidates: Numbers, budget: int) -> Numbers:
    """The candidates, with as few of each conversation as still fill the budget, by rank."""
    if not rows["conversation_hash"].to_numpy().any():
        return candidates
    talks, rank, edge = (rows[name].to_numpy()[candidates] for name in ("conversation_hash", "rank", "edge"))
    order = np.lexsort((rank, talks))
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order)) - np.searchsorted(talks[order], talks[order])
    place[edge | (talks == 0)] = 0
    others = len(np.unique(talks)) + int(np.count_nonzero(talks == 0))
    kept: Numbers = candidates[place < max(budget // _CONVERSATIONS, -(-budget // others))]
    return kept


def _within_reach(candidates: Numbers, cells: Numbers, edge: Rows, rank: Numbers, budget: int) -> Numbers:
    """The candidates that the budget can reach, by rank: a cell's first few, as its inputs all differ."""
    kept, ranks, reach = edge[candidates], rank[candidates], max(budget, _TIE_BREAKERS)
    for places in places_of(cells[candidates]):
        kept[places if len(places) <= reach else places[np.argpartition(ranks[places], reach)[:reach]]] = True
    near: Numbers = candidates[kept][np.argsort(ranks[kept])]
    return near


def _behaviours(aspects: list[Aspect], candidates: Numbers) -> list[_Behaviour]:
    """The behaviours to cover, the commonest first in case the budget runs out."""
    found = []
    for aspect in aspects:
        logged = np.bincount(aspect.codes + 1)[1:]
        for code, places in enumerate(places_of(aspect.codes[candidates] + 1)[1:]):
            if len(places):
                behaviour = _Behaviour(aspect, code, logged[code], candidates[places])
                found.append((behaviour, places[:_TIE_BREAKERS].tolist()))
    return [behaviour for behaviour, _ in sorted(found, key=lambda pair: (-pair[0].logged, pair[1]))]


def _without_further_combinations(
    behaviours: list[_Behaviour], by_tools: Aspect, rows: pa.Table
) -> list[_Behaviour]:
    """Of the combinations of tools, only those with a tool that no other of these behaviours has."""
    sets, places = tool_sets(rows)
    called = [sets[places[each.candidates[0]]] if each.aspect is by_tools else [] for each in behaviours]
    seen, kept = {name for names in called if len(names) == 1 for name in names}, []
    for behaviour, names in zip(behaviours, called, strict=True):
        if len(names) < 2 or not seen.issuperset(names):
            kept.append(behaviour)
            seen.update(names)
    return kept


def _in_proportion(candidates: Numbers, drawn: list[int], cells: Numbers, rank: Numbers) -> Numbers:
    """Systematic sampling: a cell's turns are spaced evenly, and the closer the more often it was logged."""
    rest = candidates[~np.isin(candidates, drawn)]
    if not len(rest):
        return rest
    rest = rest[np.concatenate(places_of(cells[rest]))]
    cell, logged = cells[rest], np.bincount(cells)
    first = np.searchsorted(cell, np.arange(len(logged)))[cell]
    place = np.arange(len(rest)) - first + np.bincount(cells[drawn], minlength=len(logged))[cell]
    start = (rank[rest[first]] % (1 << 32)) / (1 << 32)
    return rest[np.argsort((place + start) / logged[cell])]
