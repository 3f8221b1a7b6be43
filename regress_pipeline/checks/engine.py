"""Runs a suite over replies, in in-memory DuckDB."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from regress_pipeline.checks.check import Check, PythonCheck, SqlCheck
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.replay.reply import Reply
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.database import connect, sql_file
from regress_pipeline.storage.differences import ABSENT, at_path
from regress_pipeline.storage.tables import build_table

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

_PYTHON_CHECK = "select subject, unnest(python_check(assignment, reply)) from subjects"
_ASSIGNMENT_COLUMNS = {
    "assignment": "int64",
    "case_id": "string",
    "check_name": "string",
    "check_type": "string",
    "advisory": "bool",
    "applies": "bool",
    "field": "string",
    "options": "string",
    "reads_final_text": "bool",
    "expected_names": "string[]",
    "expected_rounds": "int64[]",
}


def evaluate(assignments: Sequence[Assignment], outputs: "pa.Table") -> "pa.Table":
    """A row for each reply in `outputs` and each check on its case: see results.sql."""
    import pyarrow as pa

    # One thread: the Python functions hold the interpreter's lock anyway.
    with connect(threads=1) as db:
        db.register("replies", outputs.append_column("reply", pa.array(range(len(outputs)), pa.int64())))
        db.register("assignments", _assignment_table(assignments))
        _add_functions(db, assignments, [Reply.from_row(row) for row in outputs.to_pylist()])
        db.execute(sql_file(__package__, "subjects.sql"))
        db.execute("create table verdicts (subject bigint, passed boolean, reason varchar)")
        for name, kind in {a.check.type: type(a.check) for a in assignments}.items():
            db.execute(
                "create or replace table subjects as "
                "from all_subjects where check_type = ? and status is null",
                [name],
            )
            query = kind.sql if issubclass(kind, SqlCheck) else _PYTHON_CHECK
            db.execute(f"insert into verdicts select subject, passed, reason from ({query})")
        return db.sql(sql_file(__package__, "results.sql")).to_arrow_table()


def _assignment_table(assignments: Sequence[Assignment]) -> "pa.Table":
    checks: dict[int, Check] = {id(a.check): a.check for a in assignments}
    options = {key: check.model_dump_json() for key, check in checks.items() if isinstance(check, SqlCheck)}
    rows = [
        {
            "assignment": number,
            "case_id": a.case.id,
            "check_name": a.check.row,
            "check_type": a.check.type,
            "advisory": a.check.advisory,
            "applies": a.applies,
            "field": a.check.__dict__.get("field"),
            "options": options.get(id(a.check)),
            "reads_final_text": a.check.reads_final_text,
            "expected_names": [call.name for call in a.case.expect.tools or []],
            "expected_rounds": [call.round for call in a.case.expect.tools or []],
        }
        for number, a in enumerate(assignments)
    ]
    return build_table(rows, _ASSIGNMENT_COLUMNS)


def _add_functions(db: "DuckDBPyConnection", assignments: Sequence[Assignment], replies: list[Reply]) -> None:
    def json_field(reply: int, path: str) -> str | None:
        value = at_path(replies[reply].json, path)
        return None if value is ABSENT else jsontext.as_text(value)

    def python_check(number: int, reply: int) -> dict[str, Any]:
        case, check = assignments[number].case, assignments[number].check
        assert isinstance(check, PythonCheck)
        try:
            reason = check.failure(case, replies[reply])
        except Exception as error:  # A check that breaks says nothing about the model.
            return {"passed": None, "reason": str(error) or type(error).__name__}
        return {"passed": reason is None, "reason": reason}

    for function, parameters, result in [
        (json_field, ["bigint", "varchar"], "varchar"),
        (python_check, ["bigint", "bigint"], "struct(passed boolean, reason varchar)"),
    ]:
        _add_function(db, function, parameters, result)


def _add_function(db: "DuckDBPyConnection", function: Any, parameters: list[Any], result: Any) -> None:
    options: dict[str, Any] = {"null_handling": "special", "side_effects": True}
    db.create_function(function.__name__, function, parameters, result, **options)
