"""Drawing turns from the index, and fetching just those from the logs."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.config.schema import DatasetConfig
from regress_pipeline.datasets.sampling.allocation import allocate
from regress_pipeline.datasets.sampling.behaviours import (
    aspects_of,
    coded,
    distinct,
    places_of,
    repeated,
    strata_of,
)
from regress_pipeline.datasets.versions.manifest import Stratum
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.index.building import Index, Numbers, reading_index
from regress_pipeline.logs.index.rows import NameScrubber
from regress_pipeline.logs.reader import reader_for
from regress_pipeline.logs.sources.files import LogFiles
from regress_pipeline.logs.turn import Turn
from regress_pipeline.storage.database import connect, sql_file

_Fetch = Callable[[pa.Table], Iterator[tuple[int, Turn]]]

_BEHAVIOUR = ["field_hash", "value_hash", "input_hash", "output_hash", "tools", "multi_turn", "edge", "json"]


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


def draw(
    index: Path,
    logs: LogFiles,
    config: LogsConfig,
    names: NameScrubber,
    settings: DatasetConfig,
    *,
    exclude: Collection[str] = (),
) -> Sample:
    """Neither the turns whose ids are in `exclude` nor their repeats are drawn, so there may be none."""
    logs = names.files(logs)
    fetch = partial(_fetch, logs, config, names)
    with reading_index(index, logs) as indexed:
        chances, shared_ids = _chances(indexed, fetch, settings.seed, exclude)
        routes, numbers, inputs = [], [], 0
        for route, members, rows in _routes(indexed, chances):
            aspects, hashes = aspects_of(rows), rows["input_hash"].to_numpy()
            repeats = repeated(hashes)
            inputs += len(rows) - len(repeats) + distinct(hashes[repeats])
            chosen = allocate(rows, aspects, repeats, settings.per_route or 0)
            routes.append((route, members, rows, aspects, chosen))
            numbers += members[chosen].tolist()
        places = indexed.places(np.array(numbers, np.int64))
    fetched = dict(fetch(places))
    for number, place in enumerate(places.to_pylist()):
        fetched[number].request_id, fetched[number].route = place["id"], place["route"]
    by_row = {row: fetched[number] for number, row in enumerate(places["row"].to_pylist())}
    mix = []
    for route, members, rows, aspects, chosen in routes:
        mix += strata_of(route, rows, aspects, {row: by_row[members[row]] for row in chosen})
    turns = sorted(fetched.values(), key=lambda turn: (turn.route, turn.request_id, _content(turn)))
    return Sample(turns, inputs, shared_ids, _tell_apart(turns, exclude), mix)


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
    """An id that the index had to rewrite depends on the secret key, and the draw must not."""
    are_new = index.column("new_id").to_numpy()
    if not are_new.any():
        return written
    logged = {number: turn.request_id for number, turn in fetch(index.places(np.flatnonzero(are_new)))}
    in_order = pa.array([logged[number] for number in range(len(logged))], pa.string())
    return pc.replace_with_mask(written, pa.array(are_new), in_order)


def _random_numbers(ids: pa.ChunkedArray, contents: np.ndarray, seed: int) -> dict[str, Numbers]:
    with connect(threads=1) as database:
        database.register("identities", pa.table({"id": ids, "content": contents}))
        return dict(database.execute(sql_file(__package__, "sample.sql"), {"seed": str(seed)}).fetchnumpy())


def _routes(index: Index, chances: dict[str, np.ndarray]) -> Iterator[tuple[str, Numbers, pa.Table]]:
    """Each route with its rows' numbers, and those rows less their places."""
    names = index.column("route")
    members = {names[rows[0]].as_py(): rows for rows in places_of(coded(names))}
    routes = sorted(members)
    order = np.concatenate([members[route] for route in routes])
    columns = {name: index.column(name).take(order) for name in _BEHAVIOUR}
    grouped = pa.table(columns | {name: values[order] for name, values in chances.items()})
    for route in routes:
        yield route, members[route], grouped.slice(0, len(members[route]))
        grouped = grouped.slice(len(members[route]))


def _fetch(
    logs: LogFiles, config: LogsConfig, names: NameScrubber, rows: pa.Table
) -> Iterator[tuple[int, Turn]]:
    """Each row's number and turn, with one pass over each file."""
    files = {file.name: file for file in logs.files}
    columns = (rows[name].to_pylist() for name in ("file", "position", "id"))
    for name, group in groupby(sorted(zip(*columns, range(len(rows)), strict=True)), key=itemgetter(0)):
        file, places = files[name], list(group)
        turns = iter(reader_for(file, config).fetch(file, [position for _, position, _, _ in places]))
        for _, _, turn_id, number in places:
            turn = next(turns, None)
            if turn is None or names.written(turn.request_id) != turn_id:
                raise file.changed()
            yield number, turn


def _content(turn: Turn) -> str:
    return jsontext.digest(turn.model_dump(exclude={"ts"}))[:16]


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
