"""Sums up an audit's trials: what was caught, which checks cannot fail, and what the figure leaves out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from regress_pipeline.checks.suite import Assignment
from regress_pipeline.config.project import Project
from regress_pipeline.errors import plural, some
from regress_pipeline.grouping import grouped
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
from regress_pipeline.workflows.audit.trial import Results, Trial

_UNTESTED = {"latency", "cost"}
"""No mutation changes what these types measure, so the audit has nothing to say of them."""

_Key = tuple[str, str, str, str | None]
"""A check's route, row, type and field."""


def entry_of(group: list[Trial], suggester: Suggester) -> KindResult:
    noticed = [trial.noticed_by() for trial in group]
    missed = [trial for trial, rows in zip(group, noticed, strict=True) if not rows]
    entry = KindResult(
        route=group[0].mutation.original.case.route,
        kind=group[0].mutation.kind,
        caught=len(group) - len(missed),
        total=len(group),
        caught_by=dict(Counter(row for rows in noticed for row in rows).most_common()),
    )
    if missed:
        # A miss on a reply that passes everything says the most about the suite, so those come first.
        trials = {trial.mutation: trial for trial in sorted(missed, key=lambda trial: bool(trial.failing))}
        advice, example = suggester.for_route(list(trials)), next(iter(trials))
        if advice is None and not trials[example].failing:
            advice = suggester.for_case(example)
        if advice:
            example, entry.suggestion = advice
        entry.missed = Miss(
            case=example.original.case.id,
            change=example.damage.change,
            intact=_shown(example.original.reply),
            damaged=_shown(example.damage.reply),
            already_failing=trials[example].failing,
            advisory=trials[example].noticed_by(advisory=True),
        )
    return entry


def _shown(reply: Reply) -> ExampleReply:
    calls = [{"name": call.name, "args": call.args} for call in reply.tool_calls]
    return ExampleReply(output=reply.output, tool_calls=calls)


def total_of(route: str, entries: Sequence[KindResult], profile: RouteProfile) -> RouteTotal:
    own = [entry for entry in entries if entry.route == route]
    caught, total = sum(entry.caught for entry in own), sum(entry.total for entry in own)
    return RouteTotal(route=route, caught=caught, total=total, free_text=profile.free_text())


def checks_that_cannot_fail(
    project: Project, assignments: Sequence[Assignment], intact: Results, trials: Sequence[Trial]
) -> Iterator[CheckThatCannotFail]:
    listed, tested = list(map(_key, assignments)), {assignment.case.route for assignment in assignments}
    for route, settings in project.config.routes.items():
        for entry in settings.checks if route not in tested else ():
            listed.append((route, entry.get("name") or entry["type"], entry["type"], entry.get("field")))
    applying = {_key(assignment) for assignment in assignments if assignment.applies}
    on_intact = grouped((_key(assignment), status) for assignment, status in intact if assignment.applies)
    tried, failed = defaultdict[_Key, set[Mutation]](set), set()
    for trial in trials:
        for (assignment, before), (_, after) in zip(trial.intact, trial.damaged, strict=True):
            if before == "passed":
                tried[_key(assignment)].add(trial.mutation)
                if after == "failed":
                    failed.add(_key(assignment))
    for key in sorted(dict.fromkeys(listed), key=lambda key: key[0]):
        route, row, kind, aim = key
        why: CannotFailReason
        if key not in applying:
            why = "applies_to_no_case"
        elif key in failed or key not in on_intact or kind.removeprefix("not-") in {COMPLETED, *_UNTESTED}:
            continue
        elif "passed" not in on_intact[key]:
            why = "never_passed"
        elif tried[key]:
            why = "no_mutation_failed_it"
        else:
            continue
        yield CheckThatCannotFail(
            route=route, check=row, type=kind, field=aim, why=why, tried=len(tried[key])
        )


def _key(assignment: Assignment) -> _Key:
    check = assignment.check
    return assignment.case.route, check.row, check.type, vars(check).get("field")


def notes_on_checks(
    assignments: Sequence[Assignment], left_out: Sequence[Assignment], trials: Sequence[Trial]
) -> Iterator[str]:
    if left_out:
        yield f"Judges were left out: {_names(left_out)}. --judges asks them, which may cost money."
    if advisory := [a for a in assignments if a.check.advisory]:
        yield f"Advisory checks never fail the gate, so they catch nothing: {_names(advisory)}."
    if untouched := [a for a in assignments if a.check.type_name in _UNTESTED]:
        yield f"No mutation changes latency or cost, so these were not tested: {_names(untouched)}."
    errored = [a for trial in trials for a, status in trial.damaged if status == "errored"]
    if errored := [a for a in errored if a.check.type_name not in _UNTESTED]:
        yield f"{plural(len(errored), 'result')} errored, which is not a catch: {_names(errored)}."


def _names(assignments: Sequence[Assignment]) -> str:
    return some(sorted({f"{a.case.route}/{a.check.row}" for a in assignments}))
