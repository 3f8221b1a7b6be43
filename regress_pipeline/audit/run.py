"""An audit, from a golden set to its result."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

from regress_pipeline.audit import caveats
from regress_pipeline.audit.entries import entry_of, total_of
from regress_pipeline.audit.habits import Habits
from regress_pipeline.audit.idle import idle_checks
from regress_pipeline.audit.mutation import Mutation
from regress_pipeline.audit.mutations import KINDS, mutate
from regress_pipeline.audit.result import Audit
from regress_pipeline.audit.specimens import Specimen, find_specimens
from regress_pipeline.audit.suggestions import Adviser
from regress_pipeline.audit.trial import Trial
from regress_pipeline.checks.judging.forecast import judged_only
from regress_pipeline.checks.results import Checker
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError, some
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.meter import Meter
from regress_pipeline.replay.roster import Roster

LIMIT = 2000


def run_audit(project: Project, golden: GoldenSet, judges: Meter | None = None, limit: int = LIMIT) -> Audit:
    """With a meter, the judges are asked about what the other checks miss. Nothing else calls a model."""
    roster = Roster(project, golden)
    live = roster.live_routes("baseline", roster.baseline)
    checker = Checker(project, golden, {"baseline": live, "candidate": live}, judges)
    assignments = checker.assignments
    judged = [assignment for assignment in assignments if _is_judged(assignment)]
    specimens, notes = find_specimens(project, golden, roster)

    groups: list[tuple[list[Mutation], Adviser]] = []
    habits: dict[str, Habits] = {}
    sampled = set()
    for route, own in _by_route(specimens).items():
        habits[route] = Habits(own, project.config.route(route).tools)
        rows = {assignment.check.row for assignment in assignments if assignment.case.route == route}
        adviser = Adviser(project, own, habits[route], rows)
        on_api = route in live and not roster.target("baseline", roster.baseline, route).entry.function
        for kind in KINDS:
            if made := list(islice(mutate(kind, own, habits[route], on_api=on_api), limit + 1)):
                groups.append((made[:limit], adviser))
            if len(made) > limit:
                sampled.add(f"{route}/{kind}")
    if sampled:
        notes.append(f"Only a seeded sample of {limit:,} was run of {some(sorted(sampled))}. See --limit.")

    mutations = [mutation for group, _ in groups for mutation in group]
    trials = _trials(checker, specimens, mutations, {a.case.id for a in judged} if judges else set())
    if judges and judges.halted:
        raise RegressError(f"The judges were not all heard: {judges.halted}")
    heard = {mutation: trial for trial in trials for mutation in trial.mutations}
    entries = [entry_of(group, heard, adviser) for group, adviser in groups]
    return Audit(
        dataset=golden.version,
        baseline=roster.baseline,
        caught=sum(entry.caught for entry in entries),
        total=len(mutations),
        replies=Counter(specimen.source for specimen in specimens),
        judges="none" if not judged else "asked" if judges else "left_out",
        routes=[total_of(route, entries, found) for route, found in habits.items()],
        entries=entries,
        cannot_fail=idle_checks(project, assignments, trials),
        notes=[
            *notes,
            *caveats.about_checks(assignments, [] if judges else judged),
            *caveats.about_errors(heard),
            *caveats.about_suggestions(project, assignments, entries),
            *checker.panel.notes,
        ],
    )


def _trials(
    checker: Checker, specimens: Sequence[Specimen], mutations: Sequence[Mutation], judged_cases: set[str]
) -> list[Trial]:
    """Without the judges, and then with them on what was missed in `judged_cases`."""
    everything = checker.assignments
    checker.assignments = [assignment for assignment in everything if not _is_judged(assignment)]
    first = Trial(checker, checker.assignments, specimens, mutations)
    checker.assignments = everything
    left = [m for m in mutations if m.specimen.case.id in judged_cases and not first.noticed_by(m)]
    if not left:
        return [first]
    own = list({mutation.specimen.case.id: mutation.specimen for mutation in left}.values())
    return [first, Trial(checker, everything, own, left, with_rival=True)]


def _is_judged(assignment: Assignment) -> bool:
    return any(judged_only([assignment]))


def _by_route(specimens: Sequence[Specimen]) -> dict[str, list[Specimen]]:
    found = defaultdict(list)
    for specimen in sorted(specimens, key=lambda specimen: (specimen.case.route, specimen.case.id)):
        found[specimen.case.route].append(specimen)
    return found
