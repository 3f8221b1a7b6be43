"""A suite's assignments as the table that subjects.sql joins to the replies."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from regress_pipeline.checks.check import Check, SqlCheck
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.model.case import Case
from regress_pipeline.storage.tables import build_table

if TYPE_CHECKING:
    import pyarrow as pa

_CASE_COLUMNS = {"case_id": "string", "expected_names": "string[]", "expected_rounds": "int64[]"}
_CHECK_COLUMNS = {
    "check_name": "string",
    "check_type": "string",
    "advisory": "bool",
    "negated": "bool",
    "held": "string",
    "needs_text": "bool",
    "field": "string",
    "options": "string",
}


def assignment_table(assignments: Sequence[Assignment]) -> "pa.Table":
    """Many assignments have a case in common, and many a check."""
    import pyarrow as pa

    cases = _spread([a.case for a in assignments], _case_columns, _CASE_COLUMNS)
    checks = _spread([a.check for a in assignments], _check_columns, _CHECK_COLUMNS)
    own = {
        "assignment": pa.array(range(len(assignments)), pa.int64()),
        "applies": pa.array([a.applies for a in assignments], pa.bool_()),
        "reads_parsed": pa.array([a.reads_parsed for a in assignments], pa.bool_()),
    }
    return pa.table(own | cases | checks)


def _spread(
    items: list[Any], row_of: Callable[[Any], dict[str, Any]], columns: dict[str, str]
) -> dict[str, Any]:
    import pyarrow as pa

    distinct = {id(item): item for item in items}
    numbers = {key: number for number, key in enumerate(distinct)}
    table = build_table([row_of(item) for item in distinct.values()], columns)
    spread = table.take(pa.array([numbers[id(item)] for item in items], pa.int64()))
    return {name: spread[name] for name in columns}


def _case_columns(case: Case) -> dict[str, Any]:
    calls = case.expect.tools or []
    return {
        "case_id": case.id,
        "expected_names": [call.name for call in calls],
        "expected_rounds": [call.round for call in calls],
    }


def _check_columns(check: Check) -> dict[str, Any]:
    return {
        "check_name": check.row,
        "check_type": check.type,
        "advisory": check.advisory,
        "negated": check.negated,
        "held": check.held if check.negated else None,
        "needs_text": check.needs_text,
        "field": vars(check).get("field"),
        "options": check.model_dump_json() if isinstance(check, SqlCheck) else None,
    }
