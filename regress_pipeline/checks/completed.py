"""The built-in row of every live route. It is not a type that users list, and makes no case checked."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from regress_pipeline.checks.check import SqlCheck
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.model.diff import COMPLETED


class Completed(SqlCheck):
    """The reply was not cut short, filtered or refused, and left something for a gating check to score."""

    type_name = COMPLETED
    reads_final_text = False

    only_text_gates: bool

    sql = """
        select
            subject,
            unfinished,
            stopped,
            coalesce(
                unfinished,
                if((options ->> 'only_text_gates')::boolean, 'no final text to check: ' || stopped, null)
            ) as reason,
            reason is null as passed
        from subjects
    """
    finding = """
        {kind: if(unfinished is null, 'no-final-text', 'unfinished'), actual: coalesce(unfinished, stopped)}
    """


def with_completed(assignments: Sequence[Assignment], live_routes: Collection[str]) -> list[Assignment]:
    gating = defaultdict(list)
    for assignment in assignments:
        if assignment.case.route in live_routes and assignment.applies and not assignment.check.advisory:
            gating[assignment.case.id].append(assignment)
    checks = {only: Completed(type=COMPLETED, only_text_gates=only) for only in (True, False)}
    added = [
        Assignment(own[0].case, checks[all(a.check.needs_text for a in own)], True) for own in gating.values()
    ]
    return [*assignments, *added]
