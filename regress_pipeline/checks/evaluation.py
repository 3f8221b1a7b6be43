"""Runs checks on samples, in in-memory DuckDB."""

import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from regress_pipeline.checks.check import Check, PythonCheck, Score, SqlCheck, Subject
from regress_pipeline.checks.judges.kinds import ModelCheck
from regress_pipeline.checks.parser import Parsed
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.checks.types.assert_set import AssertSet
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import ABSENT, at_path, split_path
from regress_pipeline.model.actions import Compared
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding, as_stored
from regress_pipeline.model.reply import Reply, Side
from regress_pipeline.model.sample import Outcome, OutcomeStatus, Sample
from regress_pipeline.model.stored import REPLY_COLUMNS, reply_row
from regress_pipeline.storage.database import connect, sql_file
from regress_pipeline.storage.tables import build_table, side_by_side, spread

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

Judge = Callable[[Sequence[Subject]], Awaitable[Sequence[Score]]]

_CALL_PYTHON = "select subject, o.* from (select subject, python_check(assignment, reply) as o from subjects)"
_PASSED = {"passed": True, "failed": False}
_MOST_FINDINGS = 20
_REPLY_COLUMNS = REPLY_COLUMNS | {"reply": "int64", "parsed_output": "string", "parser_fault": "string"}
_CASE_COLUMNS = {"case_id": "string", "expected_names": "string[]", "expected_rounds": "int64[]"}
_CHECK_COLUMNS = {
    "check_type": "string",
    "is_floor": "bool",
    "negated": "bool",
    "held": "string",
    "needs_text": "bool",
    "field": "string",
    "options": "string",
}


async def evaluate(
    assignments: Sequence[Assignment], samples: Sequence[Sample], judge: Judge | None = None
) -> list[Sample]:
    """The samples, each with an outcome for each check on its case, in the order of the assignments."""
    outcomes: list[list[Outcome]] = [[] for _ in samples]
    for _, reply, outcome in await _Evaluation(assignments, samples, judge).run():
        outcomes[reply].append(outcome)
    return [replace(sample, outcomes=tuple(own)) for sample, own in zip(samples, outcomes, strict=True)]


def _on_actions(
    assignments: Sequence[Assignment], samples: Sequence[Sample]
) -> tuple[list[Assignment], dict[int, Sample]]:
    """Moves the checks that see only actions to a twin of their case, which has no other calls.

    Gives the assignments, and the samples' twins by the samples' places.
    """
    moved, twins, views = list(assignments), dict[str, Case](), dict[str, Compared]()
    for number, assignment in enumerate(assignments):
        case = assignment.case
        if (compared := assignment.check.on_actions(case)) and assignment.applies:
            if case.id not in twins:
                twins[case.id], views[case.id] = compared.acted, compared
            moved[number] = Assignment(twins[case.id], assignment.check, parser=assignment.parser)
    return moved, {
        place: replace(s, case=twins[s.case.id], reply=s.reply.with_calls(view.actions(s.reply.tool_calls)))
        for place, s in enumerate(samples)
        if (view := views.get(s.case.id))
    }


class _Evaluation:
    """DuckDB knows assignments and replies by their places in the two lists."""

    def __init__(
        self, assignments: Sequence[Assignment], samples: Sequence[Sample], judge: Judge | None
    ) -> None:
        assignments, twins = _on_actions(assignments, samples)
        self._given, self._places = samples, [*range(len(samples)), *twins]
        """A twin's outcomes go to the place of its sample."""
        samples = [*samples, *twins.values()]
        self._assignments, self._samples, self._judge = assignments, samples, judge
        parsers = {a.case.id: a.parser for a in assignments if a.parser}
        self._parsed = [
            parser(sample.reply) if (parser := parsers.get(sample.case.id)) else Parsed(sample.reply.output)
            for sample in samples
        ]
        self._cleaned = [
            sample.reply if parsed.text == sample.reply.output else sample.reply.with_output(parsed.text)
            for sample, parsed in zip(samples, self._parsed, strict=True)
        ]
        self._settled: dict[tuple[int, int], Score] = {}
        """By assignment and reply, what was found in Python. Judges and sets go ahead of the queries."""

    async def run(self) -> list[tuple[int, int, Outcome]]:
        """With the assignment and the reply that each outcome is of."""
        if not (self._assignments and self._samples):
            return []
        await self._settle_sets()
        # One thread: the Python functions hold the interpreter's lock anyway.
        with connect(threads=1) as db:
            replies = [
                reply_row(sample) | {"reply": n, "parsed_output": parsed.text, "parser_fault": parsed.fault}
                for n, (sample, parsed) in enumerate(zip(self._samples, self._parsed, strict=True))
            ]
            db.register("replies", build_table(replies, _REPLY_COLUMNS))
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
                    "where check_type = ? and status is null order by assignment",  # So that caches hit.
                    [name],
                )
                query, finding = (
                    (kind.sql, kind.finding) if issubclass(kind, SqlCheck) else (_CALL_PYTHON, "null")
                )
                db.execute(
                    "insert into outcomes select subject, passed, reason, "
                    f"if(passed, null, to_json({finding})) from ({query})"
                )
            return self._outcomes(db.sql(sql_file(__package__, "results.sql")).fetchall())

    def _outcomes(self, results: list[tuple[Any, ...]]) -> list[tuple[int, int, Outcome]]:
        """One that says nothing but its status is made once for its check."""
        kinds = [(id(a.check), a.check.reads(a.case)) for a in self._assignments]
        plain: dict[object, Outcome] = {}
        outcomes = []
        for number, reply, status, reason, finding in results:
            key = (kinds[number], status) if reason is finding is None else None
            if (outcome := plain.get(key)) is None:
                found = as_stored(self._findings(number, reply, reason, finding)) if finding else ()
                outcome = _outcome(self._assignments[number], status, reason, found)
                plain |= {key: outcome} if key else {}
            outcomes.append((number, self._places[reply], outcome))
        return outcomes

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
        return self._cleaned[reply] if self._assignments[number].reads_parsed else self._samples[reply].reply

    def _field(self, number: int, reply: int, path: str) -> str | None:
        value = at_path(self._seen_by(number, reply).json, path)
        return None if value is ABSENT else jsontext.as_text(value)

    def _aimed(self, number: int, reply: int) -> Reply:
        whole, path = self._seen_by(number, reply), vars(self._assignments[number].check).get("field")
        if path is None:
            return whole
        part = whole.with_output(self._field(number, reply, path) or "")
        if (value := at_path(whole.json, path)) is not ABSENT:
            vars(part.transcript)["json"] = value  # Parsed from its text, the field "1" would be a number.
        return part

    def _checks(self, numbers: Any, replies: Any) -> Any:
        """On Arrow arrays. DuckDB evaluates the annotations, and pyarrow is not imported at the top."""
        scores = map(self._check, numbers.to_pylist(), replies.to_pylist())
        rows = [{"passed": score[0], "reason": score[1]} for score in scores]
        return build_table(rows, {"passed": "bool", "reason": "string"}).to_struct_array()

    def _check(self, number: int, reply: int) -> Score:
        if (number, reply) not in self._settled:
            case, check = self._assignments[number].case, self._assignments[number].check
            assert isinstance(check, PythonCheck)
            try:
                self._settled[number, reply] = check.assess(case, self._aimed(number, reply))
            except Exception as error:  # A check that breaks says nothing about the model.
                self._settled[number, reply] = Score(None, str(error) or type(error).__name__)
        return self._settled[number, reply]

    async def _settle_sets(self) -> None:
        members = [
            (number, Assignment(a.case, member, True, a.parser))
            for number, a in enumerate(self._assignments)
            if isinstance(a.check, AssertSet)
            for member in a.check.counting(a.case)
        ]
        if not members:
            return
        found = defaultdict(list)
        inner = _Evaluation([member for _, member in members], self._given, self._judge)
        for place, reply, outcome in await inner.run():
            number, member = members[place]
            value = own.value if (own := inner._settled.get((place, reply))) else None
            if value is not None and member.check.negated:
                value = 1 - value
            score = Score(_PASSED.get(outcome.status), outcome.reason, outcome.findings, value)
            found[number, reply].append((member.check, score))
        for (number, reply), outcomes in found.items():
            check = self._assignments[number].check
            assert isinstance(check, AssertSet)
            self._settled[number, reply] = check.outcome(outcomes)

    async def _settle_judged(self, db: "DuckDBPyConnection") -> None:
        judged = [
            n for n, assignment in enumerate(self._assignments) if isinstance(assignment.check, ModelCheck)
        ]
        if not judged:
            return
        assert self._judge is not None
        query = (
            "select assignment, reply from all_subjects where status is null and "
            "assignment in (select unnest(?))"
        )
        places = sorted(db.execute(query, [judged]).fetchall())
        index = {sample.draw: place for place, sample in enumerate(self._samples)}
        firsts = {draw[:2]: index[draw] for draw in sorted(index, reverse=True)}
        subjects = []
        for number, reply in places:
            assignment, sample = self._assignments[number], self._samples[reply]
            case, check = assignment.case, assignment.check
            rival: Side = "candidate" if sample.side == "baseline" else "baseline"
            other = index.get((case.id, rival, sample.number), firsts.get((case.id, rival)))
            theirs = None if other is None else self._aimed(number, other)
            subjects.append(Subject(case, check, sample.side, self._aimed(number, reply), theirs))
        self._settled.update(zip(places, await self._judge(subjects), strict=True))


def _outcome(
    assignment: Assignment, status: OutcomeStatus, reason: str | None, findings: Sequence[Finding]
) -> Outcome:
    check = assignment.check
    compares, reads = check.compares and not check.advisory, check.reads(assignment.case)
    usual_rate = 0.0 if check.negated else check.usual_rate
    return Outcome(
        check.row, check.type, check.advisory, compares, reads, usual_rate, status, reason, findings
    )


def _assignment_table(assignments: Sequence[Assignment]) -> "pa.Table":
    """What subjects.sql joins to the replies. Many assignments have a case in common, and many a check."""
    cases = spread([a.case for a in assignments], _case_columns, _CASE_COLUMNS)
    checks = spread([a.check for a in assignments], _check_columns, _CHECK_COLUMNS)
    rows = [
        {"assignment": n, "applies": a.applies, "reads_parsed": a.reads_parsed}
        for n, a in enumerate(assignments)
    ]
    own = build_table(rows, {"assignment": "int64", "applies": "bool", "reads_parsed": "bool"})
    return side_by_side(own, cases, checks)


def _case_columns(case: Case) -> dict[str, Any]:
    calls = case.expect.tools or []
    return {
        "case_id": case.id,
        "expected_names": [call.name for call in calls],
        "expected_rounds": [call.round for call in calls],
    }


def _check_columns(check: Check) -> dict[str, Any]:
    return {
        "check_type": check.type,
        "is_floor": check.usual_rate > 0 and not check.negated,
        "negated": check.negated,
        "held": check.held if check.negated else None,
        "needs_text": check.needs_text,
        "field": vars(check).get("field"),
        "options": check.model_dump_json() if isinstance(check, SqlCheck) else None,
    }
