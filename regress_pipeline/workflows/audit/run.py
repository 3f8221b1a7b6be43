"""An audit, from a golden set to its result."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from regress_pipeline.checks.judges.referee import Hearing, agreed
from regress_pipeline.checks.suite import Assignment, judged_only, with_completed
from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.sampler import Sampler
from regress_pipeline.errors import RegressError, plural, some
from regress_pipeline.eventloop import run_sync
from regress_pipeline.grouping import grouped
from regress_pipeline.workflows.audit import summary
from regress_pipeline.workflows.audit.intact_replies import find_intact_replies
from regress_pipeline.workflows.audit.mutations import KINDS, Mutation, mutate
from regress_pipeline.workflows.audit.report import headline
from regress_pipeline.workflows.audit.result import LIMIT, SuiteAudit
from regress_pipeline.workflows.audit.route_profile import RouteProfile
from regress_pipeline.workflows.audit.suggestions import Suggester
from regress_pipeline.workflows.audit.trial import Results, Trial, try_out


def run_audit(run: Run, *, judges: bool = False, limit: int = LIMIT) -> SuiteAudit:
    """With `judges`, they are asked about what the other checks miss. Nothing else calls a model."""
    project, sampler = run.inputs.project, run.sampler(None, buys=judges)
    sources = sampler.sources
    live = sources.live_routes("baseline")
    assignments = with_completed(run.inputs.suite.assignments, live)
    judged = [assignment for assignment in assignments if _is_judged(assignment)]
    originals, notes = run_sync(find_intact_replies(run.sampler(None, buys=False)))

    refereed = {route for route in sources.routes if project.config.referee_of(route)}
    mutations: list[Mutation] = []
    profiles: dict[str, RouteProfile] = {}
    sampled = set()
    in_order = sorted(originals, key=lambda original: (original.case.route, original.case.id))
    for route, own in grouped((original.case.route, original) for original in in_order).items():
        profiles[route] = RouteProfile(own, project.config.route(route), refereed=route in refereed)
        on_api = route in live and not sources.target("baseline", route).entry.function
        for kind in KINDS:
            made = list(islice(mutate(kind, own, profiles[route], on_api=on_api), limit + 1))
            mutations += made[:limit]
            if len(made) > limit:
                sampled.add(f"{route}/{kind}")
    if sampled:
        notes.append(f"Only a seeded sample of {limit:,} was run of {some(sorted(sampled))}. See --limit.")

    intact, trials = try_out([a for a in assignments if not _is_judged(a)], originals, mutations)
    if judges:
        intact += _ask_the_judges(sampler, assignments, trials)
        notes += _ask_the_referee(sampler, refereed, trials)
    elif refereed:
        notes.append(
            f"The referee was left out on {some(sorted(refereed))}. --judges asks it, which may cost money."
        )
    if judges and run.budget.halted:
        raise RegressError(f"The judges were not all heard: {run.budget.halted}")
    rows = grouped((assignment.case.route, assignment.check.row) for assignment in assignments)
    groups = grouped(((trial.mutation.original.case.route, trial.mutation.kind), trial) for trial in trials)
    entries = [
        summary.entry_of(group, Suggester(project, profiles[route], set(rows[route])))
        for (route, _), group in groups.items()
    ]
    notes += summary.notes_on_checks(assignments, [] if judges else judged, trials)
    audit = SuiteAudit(
        dataset=run.inputs.version,
        baseline=sources.models["baseline"],
        caught=sum(entry.caught for entry in entries),
        total=len(mutations),
        replies=Counter(original.source for original in originals),
        judges="none" if not (judged or refereed) else "asked" if judges else "left_out",
        routes=[summary.total_of(route, entries, found) for route, found in profiles.items()],
        entries=entries,
        cannot_fail=list(summary.checks_that_cannot_fail(project, assignments, intact, trials)),
        notes=notes + sampler.judges.notes,
    )
    run.result = headline(audit) if judges else None
    return run.inputs.screen.by_case(audit)[0]


def _ask_the_judges(sampler: Sampler, assignments: Sequence[Assignment], trials: Sequence[Trial]) -> Results:
    """What the other checks missed is tried again with them. Gives the results of the intact replies."""
    cases = {assignment.case.id for assignment in assignments if _is_judged(assignment)}
    missed = [
        trial for trial in trials if trial.mutation.original.case.id in cases and not trial.noticed_by()
    ]
    mutations = [trial.mutation for trial in missed]
    originals = list({mutation.original.case.id: mutation.original for mutation in mutations}.values())
    try_out(assignments, originals, mutations, counting := sampler.dry().judges)
    counting.announce()
    intact, judged = try_out(assignments, originals, mutations, sampler.judges)
    for trial, again in zip(missed, judged, strict=True):
        trial.intact, trial.damaged = again.intact, again.damaged
    return intact


def _ask_the_referee(sampler: Sampler, routes: set[str], trials: Sequence[Trial]) -> list[str]:
    """It reads what every check missed, against the intact reply. Gives notes for the report."""
    missed = {
        t.mutation: t for t in trials if t.mutation.original.case.route in routes and not t.noticed_by()
    }
    hearings = [Hearing(m.original.case, m.damage.reply, m.original.reply) for m in missed]
    counting = sampler.dry()
    run_sync(counting.referee.once(hearings))
    counting.judges.announce()
    unanswered = 0
    for trial, heard in zip(missed.values(), run_sync(sampler.referee(hearings)), strict=True):
        if isinstance(heard, list):
            trial.ruled_worse = agreed(heard).ruling == "worse"
        else:
            unanswered += 1
    note = f"The referee gave no ruling on {plural(unanswered, 'mutation')}, which is not a catch."
    return [note] if unanswered else []


def _is_judged(assignment: Assignment) -> bool:
    return any(judged_only([assignment]))
