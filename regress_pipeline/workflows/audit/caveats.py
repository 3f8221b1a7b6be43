"""What the audit's figure leaves out."""

from collections.abc import Iterator, Sequence

from regress_pipeline.checks.suite import Assignment
from regress_pipeline.config.project import Project
from regress_pipeline.errors import plural, some
from regress_pipeline.workflows.audit.checks_that_cannot_fail import UNTOUCHED
from regress_pipeline.workflows.audit.mutation import Mutation
from regress_pipeline.workflows.audit.result import Entry
from regress_pipeline.workflows.audit.trial import Trial


def about_checks(assignments: Sequence[Assignment], left_out: Sequence[Assignment]) -> Iterator[str]:
    if left_out:
        yield f"Judges were left out: {_names(left_out)}. --judges asks them, which may cost money."
    if advisory := [a for a in assignments if a.check.advisory]:
        yield f"Advisory checks never fail the gate, so they catch nothing: {_names(advisory)}."
    if untouched := [a for a in assignments if a.check.type_name in UNTOUCHED]:
        yield f"No mutation changes latency or cost, so these were not tested: {_names(untouched)}."


def about_errors(heard: dict[Mutation, Trial]) -> Iterator[str]:
    errored = [
        assignment
        for mutation, trial in heard.items()
        for assignment, status in trial.damaged(mutation)
        if status == "errored" and assignment.check.type_name not in UNTOUCHED
    ]
    if errored:
        yield f"{plural(len(errored), 'result')} errored, which is not a catch: {_names(errored)}."


def about_suggestions(
    project: Project, assignments: Sequence[Assignment], entries: Sequence[Entry]
) -> Iterator[str]:
    """A case's `expected_output` is compared only until something else checks the case."""

    def is_implied(assignment: Assignment) -> bool:
        listed = [*project.config.route(assignment.case.route).checks, *assignment.case.checks]
        return assignment.check.type == "equals" and all(entry["type"] != "equals" for entry in listed)

    advised = {entry.route for entry in entries if entry.suggestion}
    for route in sorted({a.case.route for a in assignments if a.case.route in advised and is_implied(a)}):
        yield (
            f"On {route}, `expected_output` is compared only because nothing else checks those cases. "
            "With any check that you add, add {type: equals} too."
        )


def _names(assignments: Sequence[Assignment]) -> str:
    return some(sorted({f"{a.case.route}/{a.check.row}" for a in assignments}))
