"""Runs a suite over replies, in in-memory DuckDB."""

import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from regress_pipeline.checks.check import Check, JudgedCheck, Outcome, PythonCheck, SqlCheck, Subject
from regress_pipeline.checks.parser import Parsed
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.checks.types.assert_set import AssertSet
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import ABSENT, at_path, split_path
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding, dump_findings, load_findings
from regress_pipeline.model.reply import Reply
from regress_pipeline.storage.database import connect, sql_file
from regress_pipeline.storage.tables import build_table

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

Judge = Callable[[Sequence[Subject]], Awaitable[Sequence[Outcome]]]

_CALL_PYTHON = "select subject, o.* from (select subject, python_check(assignment, reply) as o from subjects)"
_PASSED = {"passed": True, "failed": False}
_MOST_FINDINGS = 20
_CASE_COLUMNS = {"case_id": "string", "expected_names": "string[]", "expected_rounds": "int64[]"}
_CHECK_COLUMNS = {
    "check_name": "string",
    "check_type": "string",
    "advisory": "bool",
    "compares": "bool",
    "usual_rate": "float64",
    "negated": "bool",
    "held": "string",
    "needs_text": "bool",
    "field": "string",
    "options": "string",
}


async def evaluate(
    assignments: Sequence[Assignment], outputs: "pa.Table", judge: Judge | None = None
) -> "pa.Table":
    """A row for each reply in `outputs` and each check on its case: see results.sql."""
    return (await _Evaluation(assignments, outputs, judge).run()).drop_columns(["assignment", "reply"])


class _Evaluation:
    def __init__(self, assignments: Sequence[Assignment], outputs: "pa.Table", judge: Judge | None) -> None:
        self._assignments, self._outputs, self._judge = assignments, outputs, judge
        self._rows = outputs.to_pylist()
        self._replies = [Reply.from_row(row) for row in self._rows]
        parsers = {a.case.id: a.parser for a in assignments if a.parser}
        self._parsed = [
            parsers[row["case_id"]](reply) if row["case_id"] in parsers else Parsed(reply.output)
            for row, reply in zip(self._rows, self._replies, strict=True)
        ]
        self._cleaned = [
            reply if parsed.text == reply.output else replace(reply, output=parsed.text)
            for reply, parsed in zip(self._replies, self._parsed, strict=True)
        ]
        self._settled: dict[tuple[int, int], Outcome] = {}
        """By assignment and reply, outcomes found in Python. Judges and sets go ahead of the queries."""

    async def run(self) -> "pa.Table":
        import pyarrow as pa
        import pyarrow.compute as pc

        await self._settle_sets()
        # One thread: the Python functions hold the interpreter's lock anyway.
        with connect(threads=1) as db:
            numbers = pa.array(range(len(self._rows)), pa.int64())
            db.register(
                "replies",
                self._outputs.append_column("reply", numbers)
                .append_column("parsed_output", pa.array([p.text for p in self._parsed], pa.string()))
                .append_column("parser_fault", pa.array([p.fault for p in self._parsed], pa.string())),
            )
            db.register("assignments", _assignment_table(self._assignments))
            self._add_functions(db)
            db.execute(sql_file(__package__, "subjects.sql"))
            await self._settle_judged(db)
            db.execute(
                "create table outcomes (subject bigint, passed boolean, reason varchar, finding varchar)"
            )

            for name, kind in {a.check.type: type(a.check) for a in self._assignments}.items():
                columns = "*" if issubclass(kind, SqlCheck) else "subject, assignment, reply"
                db.execute(
                    f"create or replace table subjects as select {columns} from all_subjects "
                    "where check_type = ? and status is null",
                    [name],
                )
                query, finding = (
                    (kind.sql, kind.finding) if issubclass(kind, SqlCheck) else (_CALL_PYTHON, "null")
                )
                db.execute(
                    "insert into outcomes select subject, passed, reason, "
                    f"if(passed, null, to_json({finding})) from ({query})"
                )
            results = db.sql(sql_file(__package__, "results.sql")).to_arrow_table()
        failed = results["finding"].is_valid().combine_chunks()
        rows = results.select(["assignment", "reply", "reason", "finding"]).filter(failed).to_pylist()
        stored = pa.array([dump_findings(self._findings(**row)) for row in rows], pa.string())
        findings = pc.replace_with_mask(pa.nulls(len(results), pa.string()), failed, stored)
        return results.drop_columns("finding").append_column("findings", findings)

    def _findings(self, assignment: int, reply: int, reason: str | None, finding: str) -> list[Finding]:
        """Of a failed row: what its `finding` says, or else what the check found in Python."""
        field = vars(self._assignments[assignment].check).get("field")
        path = () if field is None else split_path(field)
        given, own = json.loads(finding), self._settled.get((assignment, reply))
        if given or not (own and own.findings):
            return [Finding(**{"kind": "other", "sentence": reason or "", "path": path} | given)]
        start = "" if field is None else f"{field}: "
        kept = own.findings[:_MOST_FINDINGS]
        return [found._replace(sentence=start + found.sentence, path=(*path, *found.path)) for found in kept]

    def _add_functions(self, db: "DuckDBPyConnection") -> None:
        create: Any = partial(db.create_function, null_handling="special")
        create("json_field", self._field, ["bigint", "bigint", "varchar"], "varchar")
        outcome = "struct(passed boolean, reason varchar)"
        # A user's check must run once a row, not once for each column that is read from its result.
        create("python_check", self._checks, ["bigint"] * 2, outcome, type="arrow", side_effects=True)

    def _seen_by(self, number: int, reply: int) -> Reply:
        return (self._cleaned if self._assignments[number].reads_parsed else self._replies)[reply]

    def _field(self, number: int, reply: int, path: str) -> str | None:
        value = at_path(self._seen_by(number, reply).json, path)
        return None if value is ABSENT else jsontext.as_text(value)

    def _aimed(self, number: int, reply: int) -> Reply:
        whole, path = self._seen_by(number, reply), vars(self._assignments[number].check).get("field")
        if path is None:
            return whole
        part = replace(whole, output=self._field(number, reply, path) or "")
        if (value := at_path(whole.json, path)) is not ABSENT:
            vars(part)["json"] = value  # Parsed from its text, the field "1" would be a number.
        return part

    def _checks(self, numbers: Any, replies: Any) -> Any:
        """On Arrow arrays. DuckDB evaluates the annotations, and pyarrow is not imported at the top."""
        import pyarrow as pa

        outcomes = [outcome[:2] for outcome in map(self._check, numbers.to_pylist(), replies.to_pylist())]
        return pa.array(outcomes, pa.struct({"passed": pa.bool_(), "reason": pa.string()}))

    def _check(self, number: int, reply: int) -> Outcome:
        if (number, reply) not in self._settled:
            case, check = self._assignments[number].case, self._assignments[number].check
            assert isinstance(check, PythonCheck)
            try:
                self._settled[number, reply] = check.assess(case, self._aimed(number, reply))
            except Exception as error:  # A check that breaks says nothing about the model.
                self._settled[number, reply] = Outcome(None, str(error) or type(error).__name__)
        return self._settled[number, reply]

    async def _settle_sets(self) -> None:
        members = [
            (number, Assignment(a.case, member, True, a.parser))
            for number, a in enumerate(self._assignments)
            if isinstance(a.check, AssertSet)
            for member in a.check.members
            if member.weight and member.applies(a.case)
        ]
        if not members:
            return
        found = defaultdict(list)
        inner = _Evaluation([member for _, member in members], self._outputs, self._judge)
        for row in (await inner.run()).to_pylist():
            number, member = members[row["assignment"]]
            score = own.score if (own := inner._settled.get((row["assignment"], row["reply"]))) else None
            if score is not None and member.check.negated:
                score = 1 - score
            outcome = Outcome(
                _PASSED.get(row["status"]), row["reason"], load_findings(row["findings"]), score
            )
            found[number, row["reply"]].append((member.check, outcome))
        for (number, reply), outcomes in found.items():
            check = self._assignments[number].check
            assert isinstance(check, AssertSet)
            self._settled[number, reply] = check.outcome(outcomes)

    async def _settle_judged(self, db: "DuckDBPyConnection") -> None:
        judged = [
            n for n, assignment in enumerate(self._assignments) if isinstance(assignment.check, JudgedCheck)
        ]
        if not judged:
            return
        assert self._judge is not None
        query = (
            "select assignment, reply from all_subjects where status is null and "
            "assignment in (select unnest(?))"
        )
        places = sorted(db.execute(query, [judged]).fetchall())
        index = {(row["case_id"], row["side"], row["sample"]): n for n, row in enumerate(self._rows)}
        firsts = {key[:2]: index[key] for key in sorted(index, reverse=True)}
        subjects = []
        for number, reply in places:
            case, check, row = (
                self._assignments[number].case,
                self._assignments[number].check,
                self._rows[reply],
            )
            rival = (case.id, "candidate" if row["side"] == "baseline" else "baseline")
            other = index.get((*rival, row["sample"]), firsts.get(rival))
            theirs = None if other is None else self._aimed(number, other)
            subjects.append(
                Subject(case, check, row["side"], row["sample"], self._aimed(number, reply), theirs)
            )
        self._settled.update(zip(places, await self._judge(subjects), strict=True))


def _assignment_table(assignments: Sequence[Assignment]) -> "pa.Table":
    """What subjects.sql joins to the replies. Many assignments have a case in common, and many a check."""
    import pyarrow as pa

    cases = _spread([a.case for a in assignments], _case_columns, _CASE_COLUMNS)
    checks = _spread([a.check for a in assignments], _check_columns, _CHECK_COLUMNS)
    own = {
        "assignment": pa.array(range(len(assignments)), pa.int64()),
        "applies": pa.array([a.applies for a in assignments], pa.bool_()),
        "reads": pa.array([a.check.reads(a.case) for a in assignments], pa.bool_()),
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
        "compares": check.compares and not check.advisory,
        "usual_rate": 0.0 if check.negated else check.usual_rate,
        "negated": check.negated,
        "held": check.held if check.negated else None,
        "needs_text": check.needs_text,
        "field": vars(check).get("field"),
        "options": check.model_dump_json() if isinstance(check, SqlCheck) else None,
    }
