"""Sums up an audit's trials: what was caught, which checks cannot fail, and what the figure leaves out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from regress_pipeline.checks.suite import Assignment
from regress_pipeline.config.project import Project
from regress_pipeline.errors import plural, some
from regress_pipeline.model.diff import COMPLETED
from regress_pipeline.model.reply import Reply
from regress_pipeline.workflows.audit.mutations import Mutation
from regress_pipeline.workflows.audit.result import (
    CannotFailReason,
    CheckThatCannotFail,
    ExampleReply,
    KindResult,
    Miss,
    RouteTotal,
)
from regress_pipeline.workflows.audit.route_profile import RouteProfile
from regress_pipeline.workflows.audit.suggestions import Suggester
from regress_pipeline.workflows.audit.trial import Trial

_UNTESTED = {"latency", "cost"}
"""No mutation changes what these types measure, so the audit has nothing to say of them."""


def entry_of(group: list[Mutation], trial_of: dict[Mutation, Trial], suggester: Suggester) -> KindResult:
    noticed = {mutation: trial_of[mutation].noticed_by(mutation) for mutation in group}
    # A miss on a reply that passes everything says the most about the suite, so those come first.
    misses = sorted((m for m in group if not noticed[m]), key=lambda m: bool(trial_of[m].failing(m.original)))
    entry = KindResult(
        route=group[0].original.case.route,
        kind=group[0].kind,
        caught=len(group) - len(misses),
        total=len(group),
        caught_by=dict(Counter(row for found in noticed.values() for row in found).most_common()),
    )
    if misses:
        advice, example = suggester.for_route(misses), misses[0]
        if advice is None and not trial_of[example].failing(example.original):
            advice = suggester.for_case(example)
        if advice:
            example, entry.suggestion = advice
        entry.missed = Miss(
            case=example.original.case.id,
            change=example.damage.change,
            intact=_shown(example.original.reply),
            damaged=_shown(example.damage.reply),
            already_failing=trial_of[example].failing(example.original),
            advisory=trial_of[example].noticed_by(example, advisory=True),
        )
    return entry


def _shown(reply: Reply) -> ExampleReply:
    calls = [{"name": call.name, "args": call.args} for call in reply.tool_calls]
    return ExampleReply(output=reply.output, tool_calls=calls)


def total_of(route: str, entries: Sequence[KindResult], profile: RouteProfile) -> RouteTotal:
    own = [entry for entry in entries if entry.route == route]
    caught, total = sum(entry.caught for entry in own), sum(entry.total for entry in own)
    return RouteTotal(route=route, caught=caught, total=total, free_text=profile.free_text())


_Key = tuple[str, str, str, str | None]
"""A check's route, row, type and field."""


@dataclass
class _Tally:
    applies: bool = False
    passed: bool = False
    ran: bool = False
    tried: set[Mutation] = field(default_factory=set)
    failed: bool = False


def checks_that_cannot_fail(
    project: Project, assignments: Sequence[Assignment], trials: Sequence[Trial]
) -> list[CheckThatCannotFail]:
    tallies: dict[_Key, _Tally] = defaultdict(_Tally)
    for assignment in assignments:
        tallies[_key(assignment)].applies |= assignment.applies
    tested = {assignment.case.route for assignment in assignments}
    for route, settings in project.config.routes.items():
        for entry in settings.checks if route not in tested else ():
            tallies[route, entry.get("name") or entry["type"], entry["type"], entry.get("field")] = _Tally()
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
        CheckThatCannotFail(route=route, check=row, type=kind, field=aim, why=why, tried=len(tally.tried))
        for (route, row, kind, aim), tally in sorted(tallies.items(), key=lambda item: item[0][0])
        if (why := _why(kind, tally))
    ]


def _why(kind: str, tally: _Tally) -> CannotFailReason | None:
    if not tally.applies:
        return "applies_to_no_case"
    if tally.failed or not tally.ran or kind.removeprefix("not-") in {COMPLETED, *_UNTESTED}:
        return None
    if not tally.passed:
        return "never_passed"
    return "no_mutation_failed_it" if tally.tried else None


def _key(assignment: Assignment) -> _Key:
    check = assignment.check
    return assignment.case.route, check.row, check.type, vars(check).get("field")


def notes_on_checks(assignments: Sequence[Assignment], left_out: Sequence[Assignment]) -> Iterator[str]:
    if left_out:
        yield f"Judges were left out: {_names(left_out)}. --judges asks them, which may cost money."
    if advisory := [a for a in assignments if a.check.advisory]:
        yield f"Advisory checks never fail the gate, so they catch nothing: {_names(advisory)}."
    if untouched := [a for a in assignments if a.check.type_name in _UNTESTED]:
        yield f"No mutation changes latency or cost, so these were not tested: {_names(untouched)}."


def notes_on_errors(trial_of: dict[Mutation, Trial]) -> Iterator[str]:
    errored = [
        assignment
        for mutation, trial in trial_of.items()
        for assignment, status in trial.damaged(mutation)
        if status == "errored" and assignment.check.type_name not in _UNTESTED
    ]
    if errored:
        yield f"{plural(len(errored), 'result')} errored, which is not a catch: {_names(errored)}."


def notes_on_suggestions(
    project: Project, assignments: Sequence[Assignment], entries: Sequence[KindResult]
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
