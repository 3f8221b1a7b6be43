"""`logs.filter`, applied to rows of the index."""

import re
from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from regress_pipeline.config.logs import LogFilter
from regress_pipeline.logs.times import since_epoch


def kept(rows: pa.Table, settings: LogFilter, left_out: Counter[str]) -> pa.Table:
    """The rows that pass. Each of the others is counted once, under the first cause that applies."""
    passing = None
    for cause, passes in _conditions(rows, settings):
        before = len(rows) if passing is None else pc.sum(passing).as_py()
        passing = passes if passing is None else pc.and_kleene(passing, passes)
        if lost := before - pc.sum(passing).as_py():
            left_out[cause] += lost
    return rows if passing is None else rows.filter(passing)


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
