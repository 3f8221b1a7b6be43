"""An audit, from a golden set to its result."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

from regress_pipeline.checks.judges.forecast import judged_only
from regress_pipeline.checks.results import Checker
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import RegressError, some
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.sources.routing import ReplySources
from regress_pipeline.workflows.audit.intact_replies import IntactReply, find_intact_replies
from regress_pipeline.workflows.audit.mutations import KINDS, Mutation, mutate
from regress_pipeline.workflows.audit.result import SuiteAudit
from regress_pipeline.workflows.audit.route_profile import RouteProfile
from regress_pipeline.workflows.audit.suggestions import Suggester
from regress_pipeline.workflows.audit.summary import (
    checks_that_cannot_fail,
    entry_of,
    notes_on_checks,
    notes_on_errors,
    notes_on_suggestions,
    total_of,
)
from regress_pipeline.workflows.audit.trial import Trial

LIMIT = 2000


def run_audit(
    project: Project, golden: GoldenSet, judges: Budget | None = None, limit: int = LIMIT
) -> SuiteAudit:
    """With a meter, the judges are asked about what the other checks miss. Nothing else calls a model."""
    sources = ReplySources(project, golden)
    live = sources.live_routes("baseline", sources.baseline)
    checker = Checker(project, golden, {"baseline": live, "candidate": live}, judges)
    assignments = checker.assignments
    judged = [assignment for assignment in assignments if _is_judged(assignment)]
    originals, notes = find_intact_replies(project, golden, sources)

    groups: list[tuple[list[Mutation], Suggester]] = []
    profiles: dict[str, RouteProfile] = {}
    sampled = set()
    for route, own in _by_route(originals).items():
        profiles[route] = RouteProfile(own, project.config.route(route).tools)
        rows = {assignment.check.row for assignment in assignments if assignment.case.route == route}
        suggester = Suggester(project, own, profiles[route], rows)
        on_api = route in live and not sources.target("baseline", sources.baseline, route).entry.function
        for kind in KINDS:
            if made := list(islice(mutate(kind, own, profiles[route], on_api=on_api), limit + 1)):
                groups.append((made[:limit], suggester))
            if len(made) > limit:
                sampled.add(f"{route}/{kind}")
    if sampled:
        notes.append(f"Only a seeded sample of {limit:,} was run of {some(sorted(sampled))}. See --limit.")

    mutations = [mutation for group, _ in groups for mutation in group]
    trials = _trials(checker, originals, mutations, {a.case.id for a in judged} if judges else set())
    if judges and judges.halted:
        raise RegressError(f"The judges were not all heard: {judges.halted}")
    heard = {mutation: trial for trial in trials for mutation in trial.mutations}
    entries = [entry_of(group, heard, suggester) for group, suggester in groups]
    return SuiteAudit(
        dataset=golden.version,
        baseline=sources.baseline,
        caught=sum(entry.caught for entry in entries),
        total=len(mutations),
        replies=Counter(original.source for original in originals),
        judges="none" if not judged else "asked" if judges else "left_out",
        routes=[total_of(route, entries, found) for route, found in profiles.items()],
        entries=entries,
        cannot_fail=checks_that_cannot_fail(project, assignments, trials),
        notes=[
            *notes,
            *notes_on_checks(assignments, [] if judges else judged),
            *notes_on_errors(heard),
            *notes_on_suggestions(project, assignments, entries),
            *checker.panel.notes,
        ],
    )


def _trials(
    checker: Checker, originals: Sequence[IntactReply], mutations: Sequence[Mutation], judged_cases: set[str]
) -> list[Trial]:
    """Without the judges, and then with them on what was missed in `judged_cases`."""
    everything = checker.assignments
    checker.assignments = [assignment for assignment in everything if not _is_judged(assignment)]
    first = Trial(checker, checker.assignments, originals, mutations)
    checker.assignments = everything
    left = [m for m in mutations if m.original.case.id in judged_cases and not first.noticed_by(m)]
    if not left:
        return [first]
    own = list({mutation.original.case.id: mutation.original for mutation in left}.values())
    return [first, Trial(checker, everything, own, left, with_rival=True)]


def _is_judged(assignment: Assignment) -> bool:
    return any(judged_only([assignment]))


def _by_route(originals: Sequence[IntactReply]) -> dict[str, list[IntactReply]]:
    found = defaultdict(list)
    for original in sorted(originals, key=lambda original: (original.case.route, original.case.id)):
        found[original.case.route].append(original)
    return found
