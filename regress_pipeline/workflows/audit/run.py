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
from regress_pipeline.workflows.audit.intact_replies import IntactReply, find_intact_replies
from regress_pipeline.workflows.audit.mutations import KINDS, Mutation, mutate
from regress_pipeline.workflows.audit.report import headline
from regress_pipeline.workflows.audit.result import LIMIT, SuiteAudit
from regress_pipeline.workflows.audit.route_profile import RouteProfile
from regress_pipeline.workflows.audit.suggestions import Suggester
from regress_pipeline.workflows.audit.trial import Trial


def run_audit(run: Run, *, judges: bool = False, limit: int = LIMIT) -> SuiteAudit:
    """With `judges`, they are asked about what the other checks miss. Nothing else calls a model."""
    project, sampler = run.inputs.project, run.sampler(None, buys=judges)
    sources = sampler.sources
    live = sources.live_routes("baseline")
    assignments = with_completed(run.inputs.suite.assignments, live)
    judged = [assignment for assignment in assignments if _is_judged(assignment)]
    originals, notes = run_sync(find_intact_replies(run.sampler(None, buys=False)))

    refereed = {route for route in sources.routes if project.config.referee_of(route)}
    groups: list[tuple[list[Mutation], Suggester]] = []
    profiles: dict[str, RouteProfile] = {}
    sampled = set()
    in_order = sorted(originals, key=lambda original: (original.case.route, original.case.id))
    for route, own in grouped((original.case.route, original) for original in in_order).items():
        profiles[route] = RouteProfile(own, project.config.route(route), refereed=route in refereed)
        rows = {assignment.check.row for assignment in assignments if assignment.case.route == route}
        suggester = Suggester(project, own, profiles[route], rows)
        on_api = route in live and not sources.target("baseline", route).entry.function
        for kind in KINDS:
            if made := list(islice(mutate(kind, own, profiles[route], on_api=on_api), limit + 1)):
                groups.append((made[:limit], suggester))
            if len(made) > limit:
                sampled.add(f"{route}/{kind}")
    if sampled:
        notes.append(f"Only a seeded sample of {limit:,} was run of {some(sorted(sampled))}. See --limit.")

    mutations = [mutation for group, _ in groups for mutation in group]
    trials = _trials(sampler, assignments, originals, mutations)
    trial_of = {mutation: trial for trial in trials for mutation in trial.mutations}
    if judges:
        notes += _ask_the_referee(sampler, refereed, trial_of)
    elif refereed:
        notes.append(
            f"The referee was left out on {some(sorted(refereed))}. --judges asks it, which may cost money."
        )
    if judges and run.budget.halted:
        raise RegressError(f"The judges were not all heard: {run.budget.halted}")
    entries = [summary.entry_of(group, trial_of, suggester) for group, suggester in groups]
    audit = SuiteAudit(
        dataset=run.inputs.version,
        baseline=sources.models["baseline"],
        caught=sum(entry.caught for entry in entries),
        total=len(mutations),
        replies=Counter(original.source for original in originals),
        judges="none" if not (judged or refereed) else "asked" if judges else "left_out",
        routes=[summary.total_of(route, entries, found) for route, found in profiles.items()],
        entries=entries,
        cannot_fail=summary.checks_that_cannot_fail(project, assignments, trials),
        notes=[
            *notes,
            *summary.notes_on_checks(assignments, [] if judges else judged),
            *summary.notes_on_errors(trial_of),
            *summary.notes_on_suggestions(project, assignments, entries),
            *sampler.judges.notes,
        ],
    )
    run.result = headline(audit) if judges else None
    return run.inputs.screen.by_case(audit)[0]


def _trials(
    sampler: Sampler,
    assignments: Sequence[Assignment],
    originals: Sequence[IntactReply],
    mutations: Sequence[Mutation],
) -> list[Trial]:
    """Without the judges, and then, if the sampler buys, with them on what was missed."""
    judged_cases = {a.case.id for a in assignments if sampler.judges.buys and _is_judged(a)}
    first = Trial([a for a in assignments if not _is_judged(a)], originals, mutations)
    left = [m for m in mutations if m.original.case.id in judged_cases and not first.noticed_by(m)]
    if not left:
        return [first]
    own = list({mutation.original.case.id: mutation.original for mutation in left}.values())
    Trial(assignments, own, left, counting := sampler.dry().judges)
    counting.announce()
    return [first, Trial(assignments, own, left, sampler.judges)]


def _ask_the_referee(sampler: Sampler, routes: set[str], trial_of: dict[Mutation, Trial]) -> list[str]:
    """It reads what every check missed, against the intact reply. Gives notes for the report."""
    missed = [
        m for m, trial in trial_of.items() if m.original.case.route in routes and not trial.noticed_by(m)
    ]
    hearings = [Hearing(m.original.case, m.damage.reply, m.original.reply) for m in missed]
    counting = sampler.dry()
    run_sync(counting.referee.once(hearings))
    counting.judges.announce()
    unanswered = 0
    for mutation, heard in zip(missed, run_sync(sampler.referee(hearings)), strict=True):
        if not isinstance(heard, list):
            unanswered += 1
        elif agreed(heard).ruling == "worse":
            trial_of[mutation].ruled_worse.add(mutation)
    note = f"The referee gave no ruling on {plural(unanswered, 'mutation')}, which is not a catch."
    return [note] if unanswered else []


def _is_judged(assignment: Assignment) -> bool:
    return any(judged_only([assignment]))
