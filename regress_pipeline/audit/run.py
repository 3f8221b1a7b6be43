"""An audit, from a golden set to its result."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

from regress_pipeline.audit.habits import Habits
from regress_pipeline.audit.idle import UNTOUCHED, idle_checks
from regress_pipeline.audit.mutation import Mutation
from regress_pipeline.audit.mutations import KINDS, mutate
from regress_pipeline.audit.result import Audit, Entry, Miss, RouteTotal, ShownReply
from regress_pipeline.audit.specimens import Specimen, find_specimens
from regress_pipeline.audit.suggestions import Adviser
from regress_pipeline.audit.trial import Trial
from regress_pipeline.checks.judging.forecast import judged_only
from regress_pipeline.checks.results import Checker
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError, plural, some
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.meter import Meter
from regress_pipeline.replay.reply import Reply
from regress_pipeline.replay.roster import Roster

LIMIT = 300


def run_audit(project: Project, golden: GoldenSet, judges: Meter | None = None, limit: int = LIMIT) -> Audit:
    """With a meter, the judges are asked about what the other checks miss. Nothing else calls a model."""
    roster = Roster(project, golden)
    live = roster.live_routes("baseline", roster.baseline)
    checker = Checker(project, golden, {"baseline": live, "candidate": live}, judges)
    specimens, notes = find_specimens(project, golden, roster)
    by_route: dict[str, list[Specimen]] = defaultdict(list)
    for specimen in sorted(specimens, key=lambda specimen: specimen.case.route):
        by_route[specimen.case.route].append(specimen)
    habits = {route: Habits(own, project.config.route(route).tools) for route, own in by_route.items()}

    groups, sampled = {}, []
    for route, own in by_route.items():
        on_api = route in live and not roster.target("baseline", roster.baseline, route).entry.function
        for kind in KINDS:
            if made := list(islice(mutate(kind, own, habits[route], reports_cuts=on_api), limit + 1)):
                groups[route, kind] = made[:limit]
                sampled += [route] * (len(made) > limit)
    if sampled:
        notes.append(
            f"On {some(sorted(set(sampled)))}, a seeded sample of {limit:,} mutations of a kind was run. "
            "--limit sets the number."
        )

    everything = checker.assignments
    judged = [assignment for assignment in everything if any(judged_only([assignment]))]
    checker.assignments = [assignment for assignment in everything if not any(judged_only([assignment]))]
    mutations = [mutation for group in groups.values() for mutation in group]
    trials = [(Trial(checker, checker.assignments, specimens, mutations), specimens)]
    heard = dict.fromkeys(mutations, trials[0][0])
    if judges and judged:
        cases = {assignment.case.id for assignment in judged}
        left = [m for m in mutations if m.specimen.case.id in cases and not heard[m].noticed_by(m)]
        if own := list({m.specimen.case.id: m.specimen for m in left}.values()):
            checker.assignments = everything
            trials.append((Trial(checker, everything, own, left, with_rival=True), own))
            heard |= dict.fromkeys(left, trials[1][0])
        if judges.halted:
            raise RegressError(f"The judges were not all heard: {judges.halted}")

    rows: dict[str, set[str]] = defaultdict(set)
    for assignment in everything:
        rows[assignment.case.route].add(assignment.check.row)
    advisers = {route: Adviser(project, own, habits[route], rows[route]) for route, own in by_route.items()}
    entries = [_entry(group, heard, advisers[route]) for (route, _), group in groups.items()]
    return Audit(
        dataset=golden.version,
        baseline=roster.baseline,
        caught=sum(entry.caught for entry in entries),
        total=len(mutations),
        replies=Counter(specimen.source for specimen in specimens),
        judges="none" if not judged else "asked" if judges else "left_out",
        routes=[_total(route, entries, habits[route]) for route in by_route],
        entries=entries,
        cannot_fail=idle_checks(project, everything, trials),
        notes=notes + _notes(everything, [] if judges else judged, heard) + checker.panel.notes,
    )


def _entry(group: list[Mutation], heard: dict[Mutation, Trial], adviser: Adviser) -> Entry:
    noticed = {mutation: heard[mutation].noticed_by(mutation) for mutation in group}
    # A miss on a reply that passes everything says the most about the suite, so those come first.
    misses = sorted((m for m in group if not noticed[m]), key=lambda m: bool(heard[m].failing(m.specimen)))
    entry = Entry(
        route=group[0].specimen.case.route,
        kind=group[0].kind,
        caught=len(group) - len(misses),
        total=len(group),
        caught_by=dict(Counter(row for found in noticed.values() for row in found).most_common()),
    )
    if misses:
        advice, example = adviser.for_route(misses), misses[0]
        if advice is None and not heard[example].failing(example.specimen):
            advice = adviser.for_case(example)
        if advice:
            example, entry.suggestion = advice
        entry.missed = Miss(
            case=example.specimen.case.id,
            change=example.damage.change,
            intact=_shown(example.specimen.reply),
            damaged=_shown(example.damage.reply),
            already_failing=heard[example].failing(example.specimen),
            advisory=heard[example].noticed_by(example, advisory=True),
        )
    return entry


def _shown(reply: Reply) -> ShownReply:
    calls = [{"name": call.name, "args": call.args} for call in reply.tool_calls]
    return ShownReply(output=reply.output, tool_calls=calls)


def _total(route: str, entries: Sequence[Entry], habits: Habits) -> RouteTotal:
    own = [entry for entry in entries if entry.route == route]
    caught, total = sum(entry.caught for entry in own), sum(entry.total for entry in own)
    return RouteTotal(route=route, caught=caught, total=total, free_text=habits.free_text())


def _notes(
    assignments: Sequence[Assignment], left_out: Sequence[Assignment], heard: dict[Mutation, Trial]
) -> list[str]:
    def names(found: Sequence[Assignment]) -> str:
        return some(sorted({f"{a.case.route}/{a.check.row}" for a in found}))

    notes = []
    if left_out:
        notes.append(f"Judges were left out: {names(left_out)}. --judges asks them, which costs money.")
    if advisory := [a for a in assignments if a.check.advisory]:
        notes.append(f"Advisory checks never fail the gate, so they catch nothing: {names(advisory)}.")
    if untouched := [a for a in assignments if a.check.type_name in UNTOUCHED]:
        notes.append(f"No mutation changes latency or cost, so these were not tested: {names(untouched)}.")
    errored = [
        assignment
        for mutation, trial in heard.items()
        for assignment, status in trial.damaged(mutation)
        if status == "errored" and assignment.check.type_name not in UNTOUCHED
    ]
    if errored:
        notes.append(f"{plural(len(errored), 'result')} errored, which is not a catch: {names(errored)}.")
    return notes
