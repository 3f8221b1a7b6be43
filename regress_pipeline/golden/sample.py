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

from regress_pipeline.config.datasets import DatasetConfig
from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.golden.allocation import allocate
from regress_pipeline.golden.behaviours import aspects_of, coded, distinct, places_of, repeated
from regress_pipeline.golden.mix import Stratum
from regress_pipeline.golden.strata import strata_of
from regress_pipeline.logs.files import LogFiles
from regress_pipeline.logs.hashes import Numbers
from regress_pipeline.logs.index import read_index
from regress_pipeline.logs.names import Names
from regress_pipeline.logs.reader import reader_for
from regress_pipeline.logs.turn import Turn
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.database import connect, sql_file

_Fetch = Callable[[pa.Table], Iterator[tuple[int, Turn]]]

_PLACE = ["id", "route", "file", "position"]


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
    names: Names,
    settings: DatasetConfig,
    *,
    exclude: Collection[str] = (),
) -> Sample:
    """Neither the turns whose ids are in `exclude` nor their repeats are drawn, so there may be none."""
    logs = names.files(logs)
    fetch = partial(_fetch, logs, config, names)
    table, shared_ids = _ranked(read_index(index, logs), fetch, settings.seed)
    table = table.append_column("excluded", pc.is_in(table["id"], pa.array(list(exclude), pa.string())))
    routes, numbers = [], []
    for route, members, rows in _routes(table):
        aspects = aspects_of(rows)
        chosen = allocate(rows, aspects, settings.per_route or 0)
        routes.append((route, rows, aspects, chosen))
        numbers += members[chosen].tolist()
    places = table.select(_PLACE).take(pa.array(numbers, pa.int64()))
    fetched = dict(fetch(places))
    for number, place in enumerate(places.select(["id", "route"]).to_pylist()):
        fetched[number].request_id, fetched[number].route = place["id"], place["route"]
    in_order = (fetched[number] for number in range(len(places)))
    mix = []
    for route, rows, aspects, chosen in routes:
        mix += strata_of(route, rows, aspects, {row: next(in_order) for row in chosen})
    turns = sorted(fetched.values(), key=lambda turn: (turn.route, turn.request_id, _content(turn)))
    inputs = sum(distinct(rows["input_hash"].to_numpy()) for _, rows, _, _ in routes)
    return Sample(turns, inputs, shared_ids, _tell_apart(turns, exclude), mix)


def _ranked(table: pa.Table, fetch: _Fetch, seed: int) -> tuple[pa.Table, int]:
    """The rows with their random numbers, and how many share an id."""
    ids = _logged_ids(table, fetch)
    numbers = _random_numbers(ids, np.zeros(len(table), np.uint64), seed)
    shared = repeated(numbers["rank"])
    if len(shared):
        rows = table.take(shared)
        # An unkeyed hash of text, so it is made here, in memory, and is not in the index.
        contents = np.zeros(len(rows), np.uint64)
        for number, turn in fetch(rows):
            contents[number] = int(_content(turn), 16)
        for name, values in _random_numbers(ids.take(shared), contents, seed).items():
            numbers[name][shared] = values
    for name, values in numbers.items():
        table = table.append_column(name, pa.array(values))
    return table, len(shared)


def _logged_ids(table: pa.Table, fetch: _Fetch) -> pa.ChunkedArray:
    """An id that the index had to rewrite depends on the secret key, and the draw must not."""
    if not pc.any(table["new_id"]).as_py():
        return table["id"]
    logged = {number: turn.request_id for number, turn in fetch(table.filter(table["new_id"]))}
    in_order = pa.array([logged[number] for number in range(len(logged))], pa.string())
    return pc.replace_with_mask(table["id"], table["new_id"].combine_chunks(), in_order)


def _random_numbers(ids: pa.ChunkedArray, contents: np.ndarray, seed: int) -> dict[str, Numbers]:
    with connect(threads=1) as database:
        database.register("identities", pa.table({"id": ids, "content": contents}))
        numbers = database.sql(
            sql_file(__package__, "sample.sql"), params={"seed": str(seed)}
        ).to_arrow_table()
    return {name: numbers[name].to_numpy().copy() for name in numbers.column_names}


def _routes(table: pa.Table) -> Iterator[tuple[str, Numbers, pa.Table]]:
    """Each route with its rows' numbers, and those rows less their places."""
    members = {table["route"][rows[0]].as_py(): rows for rows in places_of(coded(table["route"]))}
    routes = sorted(members)
    grouped = table.drop_columns(_PLACE).take(np.concatenate([members[route] for route in routes]))
    for route in routes:
        yield route, members[route], grouped.slice(0, len(members[route]))
        grouped = grouped.slice(len(members[route]))


def _fetch(logs: LogFiles, config: LogsConfig, names: Names, rows: pa.Table) -> Iterator[tuple[int, Turn]]:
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
