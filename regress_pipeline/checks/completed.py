"""The built-in row `completed`. It is not a type that users list, and makes no case checked."""

from collections.abc import Collection, Sequence

from regress_pipeline.checks.check import SqlCheck
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.model.diff import COMPLETED


class Completed(SqlCheck):
    """The reply was not cut short, filtered or refused, and has text or a call."""

    type_name = COMPLETED
    reads_final_text = False
    reads_raw_text = True

    may_be_empty: bool

    sql = r"""
        select
            subject,
            unfinished,
            coalesce(
                unfinished,
                if(
                    len(tool_names) = 0 and not regexp_matches(text, '\S')
                    and not (options ->> 'may_be_empty')::boolean,
                    'the reply is empty',
                    null
                )
            ) as reason,
            reason is null as passed
        from subjects
    """
    finding = "{kind: if(unfinished is null, 'empty', 'unfinished'), actual: unfinished}"


def with_completed(assignments: Sequence[Assignment], routes: Collection[str]) -> list[Assignment]:
    cases = {a.case.id: a.case for a in assignments if a.case.route in routes}
    may_be_empty = {a.case.id for a in assignments if a.case.expected_text == "" or _expects_nothing(a)}
    checks = {empty: Completed(type=COMPLETED, may_be_empty=empty) for empty in (True, False)}
    return [
        *assignments,
        *(Assignment(case, checks[name in may_be_empty], True) for name, case in cases.items()),
    ]


def _expects_nothing(assignment: Assignment) -> bool:
    return assignment.check.type == "equals" and vars(assignment.check)["value"] == ""
