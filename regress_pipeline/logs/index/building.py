"""Writing the index of the logs, less the turns that `logs.filter` leaves out, and reading it back."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from regress_pipeline.config.logs import LogFilter, LogsConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats.traces import TraceReader
from regress_pipeline.logs.index.rows import SCHEMA, NameScrubber, tables_of
from regress_pipeline.logs.reader import reader_for
from regress_pipeline.logs.rejects import LogTotals, Rejects
from regress_pipeline.logs.sources.files import LogFiles
from regress_pipeline.logs.times import since_epoch
from regress_pipeline.storage.tables import Stamp, sign, stale, writing

Numbers = NDArray[np.int64]

_STORED = SCHEMA.append(pa.field("new_id", pa.bool_()))  # Whether `id` is not the one logged.
_MARKS = b"regress.marks"
_REPETITIVE = ["route", "tools", "file"]


def write_index(
    path: Path, logs: LogFiles, config: LogsConfig, names: NameScrubber, inputs: str
) -> LogTotals:
    """Memory is bounded by a batch of rows, which hold no text, whatever the size of the logs."""
    logs, rejects = names.files(logs), Rejects()
    routes: Counter[str] = Counter()
    filtered: Counter[str] = Counter()
    passed_over: Counter[str] = Counter()
    unreadable_times = 0
    marks = {file.name: [file.size, file.mark(file.size)] for file in logs.files}
    with writing(path, _STORED, repetitive=_REPETITIVE) as writer:
        for file in logs.files:
            reader = reader_for(file, config)
            for table in tables_of(reader.scan(file, rejects), file.name, names.key):
                rows = _kept(table, config.filter, filtered)
                unreadable_times += rows["time"].filter(rows["timed"]).null_count
                rows = names.rewritten(rows.select(SCHEMA.names))
                routes.update({n["values"]: n["counts"] for n in rows["route"].value_counts().to_pylist()})
                writer.write_table(rows)
            if isinstance(reader, TraceReader):
                passed_over.update({each.cause: each.count for each in reader.passed_over.by_cause()})
        totals = LogTotals(
            files=len(logs.files),
            routes=dict(sorted(routes.items())),
            rejects=rejects.by_cause(),
            unmatched=logs.unmatched,
            filtered=dict(sorted(filtered.items())),
            passed_over=dict(passed_over.most_common()),
            unreadable_times=unreadable_times,
        )
        if passed_over and not (routes or filtered or totals.rejects):
            raise RegressError(
                f"The logs hold no model call of a chat. {totals.passed_over_note} "
                "Export the spans of the model calls too, or point `logs.paths` at other logs."
            )
        rejects.require_enough(routes.total() + filtered.total(), config.max_rejected)
        if not routes:
            raise RegressError(f"No turn is left to sample. {totals.filter_note} Widen the filter.")
        writer.add_key_value_metadata({_MARKS: jsontext.dumps(marks)})
        sign(writer, Stamp(inputs, totals.notes), totals)
    return totals


class Index:
    """Read by the column, which takes less memory than reading it whole."""

    def __init__(self, file: pq.ParquetFile) -> None:
        self._file = file

    def column(self, name: str) -> pa.ChunkedArray:
        return self._file.read([name], use_threads=False)[name]

    def places(self, rows: Numbers) -> pa.Table:
        """Each `row` with its turn's id, route, file and position, in the index's order."""
        wanted = np.zeros(self._file.metadata.num_rows, bool)
        wanted[rows] = True
        found = self._file.read(["id", "route", "file", "position"], use_threads=False).filter(wanted)
        return found.append_column("row", pa.array(np.flatnonzero(wanted)))


@contextmanager
def reading_index(path: Path, logs: LogFiles) -> Iterator[Index]:
    """Provided that the logs still begin with what was indexed. They may have grown since."""
    files = {file.name: file for file in logs.files}
    with pq.ParquetFile(path, read_dictionary=_REPETITIVE, pre_buffer=False) as file:
        for name, (size, mark) in jsontext.loads(file.metadata.metadata[_MARKS].decode()).items():
            if name not in files or files[name].mark(size) != mark:
                raise stale("production_logs", f"is stale: {name} has been rewritten since it was indexed")
        yield Index(file)


def _kept(rows: pa.Table, settings: LogFilter, left_out: Counter[str]) -> pa.Table:
    """The rows that pass. Each of the others is counted once, under the first cause that applies."""
    passing, before = pa.scalar(True), len(rows)
    for cause, passes in _conditions(rows, settings):
        passing = pc.and_kleene(passing, passes)
        if lost := before - pc.sum(passing).as_py():
            left_out[cause] += lost
            before -= lost
    return rows if before == len(rows) else rows.filter(passing)


def _conditions(rows: pa.Table, settings: LogFilter) -> Iterator[tuple[str, pa.ChunkedArray]]:
    time = rows["time"].cast(pa.int64())
    if settings.since or settings.until:
        yield "with no readable time", time.is_valid()
    if settings.since:
        yield "before `since`", pc.greater_equal(time, since_epoch(settings.since))
    if settings.until:
        yield "at or after `until`", pc.less(time, since_epoch(settings.until))
    if settings.routes is not None:
        yield "on other routes", _matching(rows["route"], settings.routes)
    if settings.models is not None:
        yield "with no model", rows["model"].is_valid()
        yield "from other models", _matching(rows["model"], settings.models)


def _matching(names: pa.ChunkedArray, patterns: list[str]) -> pa.ChunkedArray:
    """Only `*` is special: a model's name may hold brackets."""
    wanted = re.compile("|".join(".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns))
    found = [name for name in names.unique().drop_null().to_pylist() if wanted.fullmatch(name)]
    return pc.is_in(names, pa.array(found, pa.string()))
