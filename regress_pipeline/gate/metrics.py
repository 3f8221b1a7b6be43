"""Latency and cost per route."""

from typing import TYPE_CHECKING

from regress_pipeline.gate.diff import Metric
from regress_pipeline.storage.database import connect, sql_file

if TYPE_CHECKING:
    import pyarrow as pa


def route_metrics(replies: "pa.Table") -> list[Metric]:
    with connect() as db:
        db.register("replies", replies)
        rows = db.execute(sql_file(__package__, "metrics.sql")).fetchall()
    return [Metric(route=r, metric=m, baseline=before, candidate=after) for r, m, before, after in rows]
