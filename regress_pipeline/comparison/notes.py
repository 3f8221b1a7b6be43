"""What a report should say about the replies that were compared."""

from collections import Counter
from collections.abc import Iterator, Sequence

from regress_pipeline.comparison.tuning import tuned_on
from regress_pipeline.errors import plural, some
from regress_pipeline.model.case import UNMATCHED
from regress_pipeline.model.reply import SIDES
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.templates import LOGGED_SYSTEM, names_in
from regress_pipeline.replay.sources.routing import ReplySources
from regress_pipeline.replay.target import Target


def notes_on(sources: ReplySources, samples: Sequence[Sample]) -> Iterator[str]:
    yield from _confounds(sources)
    yield from _unfilled(sources)
    yield from _tuned(sources)
    yield from _reused(sources, samples)
    if sources.promoted and not sources.promoted.lines:  # It answers no case, so `all_of` lacks it.
        yield from sources.promoted.notes()
    wanted = sources.project.config.gate.samples
    for side, model in sources.models.items():
        for source in sources.all_of(side):
            yield from source.notes()
        taken = Counter(sample.case.id for sample in samples if sample.side == side)
        if short := sum(wanted != "auto" and count < wanted for count in taken.values()):
            yield f"{model} has fewer than {wanted} samples of {plural(short, 'case')}."


def _reused(sources: ReplySources, samples: Sequence[Sample]) -> Iterator[str]:
    """A candidate whose replies can change with nothing in the project changing."""
    entries = {route: sources.target("candidate", route).entry for route in sources.routes}
    old = [
        entries[sample.case.route]
        for sample in samples
        if sample.side == "candidate" and sample.reply.bought_in not in (None, sources.clients.budget.run)
    ]
    if old := [entry for entry in old if entry.is_an_app and not entry.changes_unseen]:
        why = "its `watch` files are the same" if old[0].watch else "it has `reuse: true`"
        why = "its `version` is the same" if old[0].version else why
        replies = plural(len(old), "stored reply", "stored replies")
        yield f"This rests on {replies} of {sources.models['candidate']} from an earlier run, as {why}."


def _tuned(sources: ReplySources) -> Iterator[str]:
    for route in sources.routes:
        ids = [case.id for case in sources.cases if case.route == route]
        if tuned := sorted(tuned_on(sources.project, sources.models["candidate"], route).intersection(ids)):
            yield (
                f"The prompt for {route} was tuned on {len(tuned)} of its {plural(len(ids), 'case')}, "
                f"so these flatter it: {some(tuned)}."
            )


def _unfilled(sources: ReplySources) -> Iterator[str]:
    for route in sources.routes:
        cases, target = [c for c in sources.cases if c.route == route], sources.target("candidate", route)
        if own := [case.id for case in cases if (case.model_extra or {}).get(UNMATCHED)]:
            yield (
                f"On {route}, {plural(len(own), 'case')} did not fit the template, so an edit to it does not "
                f"reach them: {some(own)}."
            )
        named = names_in(target.system or "")
        known = {name.casefold() for case in cases if named and case.vars for name in case.variables}
        if known and named.isdisjoint({LOGGED_SYSTEM, *known}):
            yield f"On {route}, `system` is sent as it is, as no case has a variable {some(sorted(named))}."


def _confounds(sources: ReplySources) -> Iterator[str]:
    """Warnings that a comparison cannot say what it seems to say."""
    if both := [r for r in sources.routes if _changes_both(*(sources.target(side, r) for side in SIDES))]:
        yield (
            f"This comparison changes both the model and the prompt on {some(both)}, "
            "so a difference could come from either."
        )
    if sources.record:
        saved = sources.record.header.routes
        if unsaved := [route for route in sources.routes if route not in saved]:
            yield f"The baseline of record lacks {some(unsaved)}, so today's prompts were used there."
        if changed := sources.changed_since_promotion():
            what = "code" if saved[changed[0]].entry.function else "endpoint"
            yield (
                f"The {what} of {sources.models['baseline']} has changed since it was promoted, "
                f"and today's {what} answered the cases that the record lacks."
            )


def _changes_both(before: Target, after: Target) -> bool:
    live = before.entry.is_live and after.entry.is_live
    return live and before.model != after.model and before.wording != after.wording
