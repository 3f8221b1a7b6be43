"""Drawing turns from the index, and fetching just those from the logs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from regress_pipeline.config.datasets import DatasetConfig
from regress_pipeline.logs.files import LogFiles
from regress_pipeline.logs.reader import reader_for
from regress_pipeline.logs.turn import Turn
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.database import connect, sql_file
from regress_pipeline.storage.tables import read_table

_SHARED_IDS = """
    select file, position from log_index
    where id in (select id from log_index group by id having count(*) > 1)
    order by file, position
"""


@dataclass(frozen=True)
class Sample:
    turns: list[Turn]
    """Raw text, by route and id. No two have the same id."""
    distinct: int
    """How many turns the logs hold once repeats are dropped."""
    shared_ids: int
    """Logged turns whose id another turn has too."""
    renamed: int


def draw(index: Path, logs: LogFiles, settings: DatasetConfig) -> Sample:
    with connect() as database:
        database.register("log_index", read_table(index))
        shared = database.sql(_SHARED_IDS).to_arrow_table()
        # An unkeyed hash of text, so it is made here, in memory, and is not in the index.
        contents = pa.array([_content(turn) for turn in _fetch(logs, shared)], pa.string())
        database.register("shared_ids", shared.append_column("content", contents))
        drawn = database.sql(
            sql_file(__package__, "sample.sql"),
            params={"seed": str(settings.seed), "per_route": settings.per_route},
        ).to_arrow_table()
    turns = sorted(_fetch(logs, drawn), key=lambda turn: (turn.route, turn.request_id, _content(turn)))
    renamed = _tell_apart(turns)
    return Sample(turns, drawn["distinct_turns"][0].as_py(), len(shared), renamed)


def _fetch(logs: LogFiles, places: pa.Table) -> Iterator[Turn]:
    files = {file.name: file for file in logs.files}
    for name in places["file"].unique().to_pylist():
        positions = places["position"].filter(pc.equal(places["file"], name)).to_pylist()
        yield from reader_for(files[name]).fetch(files[name], positions)


def _content(turn: Turn) -> str:
    return jsontext.digest(turn.model_dump(exclude={"ts"}))[:16]


def _tell_apart(turns: list[Turn]) -> int:
    """Number the second and later turns of an id, and say how many there were."""
    logged = {turn.request_id for turn in turns}
    last_number: dict[str, int] = {}
    for turn in turns:
        number = last_number.get(turn.request_id, 0) + 1
        while number > 1 and f"{turn.request_id}~{number}" in logged:
            number += 1
        last_number[turn.request_id] = number
        if number > 1:
            turn.request_id += f"~{number}"
    return len(turns) - len(logged)
