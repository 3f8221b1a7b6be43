"""Marks the changed answers in a table of results, with what the referee makes of each."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from regress_pipeline.checks.judges.referee import Opinion, Referee
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.rulings import change_in
from regress_pipeline.storage.tables import build_table, rows_with

if TYPE_CHECKING:
    import pyarrow as pa

_DRAW = ("case_id", "side", "sample")
_READ_TEXT = ("fields", "equals")
_COLUMNS = {
    "answer": "string",
    "referee_ruling": "string",
    "referee_reason": "string",
    "referee_unruled": "string",
}


async def with_changes(
    results: "pa.Table", replies: "pa.Table", cases: Mapping[str, Case], referee: Referee
) -> "pa.Table":
    """The new columns are filled in on the comparison checks that failed, and are null elsewhere."""
    import pyarrow as pa
    import pyarrow.compute as pc

    failed = pc.and_(results["compares"], pc.equal(results["status"], "failed")).combine_chunks()
    draws, in_text = [], set()
    for row in results.select([*_DRAW, "type"]).filter(failed).to_pylist():
        draws.append(draw := tuple(row[name] for name in _DRAW))
        in_text |= {draw} if row["type"] in _READ_TEXT else set()
    changes, wanted = {}, set(draws)
    for row in rows_with(replies, "case_id", {draw[0] for draw in wanted}).to_pylist() if wanted else ():
        # A reply that was cut short is no answer that anyone could accept.
        if (draw := tuple(row[name] for name in _DRAW)) in wanted and row["unfinished"] is None:
            case = cases[row["case_id"]]
            route = referee.config.route(case.route)
            changes[draw] = change_in(case, route, Reply.from_row(row), in_text=draw in in_text)
    opinions = await referee(list(changes.values()))
    keys = [changes[draw].key if draw in changes else None for draw in draws]
    rows = [dict(zip(_COLUMNS, [key, *opinions.get(key or "", Opinion(None))], strict=True)) for key in keys]
    added = build_table(rows, _COLUMNS)
    for name in _COLUMNS:
        column = added[name].combine_chunks()
        results = results.append_column(
            name, pc.replace_with_mask(pa.nulls(len(results), column.type), failed, column)
        )
    return results
