"""The checks that never went from passing to failing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from regress_pipeline.checks.completed import COMPLETED
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.config.project import Project
from regress_pipeline.workflows.audit.mutation import Mutation
from regress_pipeline.workflows.audit.result import IdleCheck, Why
from regress_pipeline.workflows.audit.trial import Trial

UNTOUCHED = {"latency", "cost"}
"""No mutation changes what these types measure, so the audit has nothing to say of them."""


class _Key(NamedTuple):
    route: str
    row: str
    type: str
    field: str | None


@dataclass
class _Tally:
    applies: bool = False
    passed: bool = False
    ran: bool = False
    tried: set[Mutation] = field(default_factory=set)
    failed: bool = False


def checks_that_cannot_fail(
    project: Project, assignments: Sequence[Assignment], trials: Sequence[Trial]
) -> list[IdleCheck]:
    tallies: dict[_Key, _Tally] = defaultdict(_Tally)
    for assignment in assignments:
        tallies[_key(assignment)].applies |= assignment.applies
    tested = {assignment.case.route for assignment in assignments}
    for route, settings in project.config.routes.items():
        if route not in tested:
            tallies.update({_key_of_entry(route, entry): _Tally() for entry in settings.checks})
    for trial in trials:
        for original in trial.originals:
            for assignment, status in trial.intact(original):
                tally = tallies[_key(assignment)]
                tally.ran |= assignment.applies
                tally.passed |= status == "passed"
        for mutation in trial.mutations:
            pairs = zip(trial.intact(mutation.original), trial.damaged(mutation), strict=True)
            for (assignment, before), (_, after) in pairs:
                if before == "passed":
                    tally = tallies[_key(assignment)]
                    tally.tried.add(mutation)
                    tally.failed |= after == "failed"
    return [
        IdleCheck(
            route=key.route, check=key.row, type=key.type, field=key.field, why=why, tried=len(tally.tried)
        )
        for key, tally in sorted(tallies.items(), key=lambda item: item[0].route)
        if (why := _why(key, tally))
    ]


def _why(key: _Key, tally: _Tally) -> Why | None:
    if not tally.applies:
        return "applies_to_no_case"
    if tally.failed or not tally.ran or key.type.removeprefix("not-") in {COMPLETED, *UNTOUCHED}:
        return None
    if not tally.passed:
        return "never_passed"
    return "no_mutation_failed_it" if tally.tried else None


def _key(assignment: Assignment) -> _Key:
    check = assignment.check
    return _Key(assignment.case.route, check.row, check.type, vars(check).get("field"))


def _key_of_entry(route: str, entry: dict[str, Any]) -> _Key:
    return _Key(route, entry.get("name") or entry["type"], entry["type"], entry.get("field"))
