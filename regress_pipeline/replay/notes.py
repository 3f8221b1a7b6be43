"""What a report should say about the replies that were compared."""

from collections import Counter
from collections.abc import Iterator, Sequence

from regress_pipeline.errors import plural, some
from regress_pipeline.model.reply import SIDES
from regress_pipeline.replay.runner import ReplyRow
from regress_pipeline.replay.sources.routing import ReplySources
from regress_pipeline.replay.target import Target


def notes_on(sources: ReplySources, rows: Sequence[ReplyRow]) -> Iterator[str]:
    yield from _confounds(sources)
    if sources.promoted and not sources.promoted.lines:  # It answers no case, so `all_of` lacks it.
        yield from sources.promoted.notes()
    wanted = sources.project.config.gate.samples
    for side, model in sources.models.items():
        for source in sources.all_of(side):
            yield from source.notes()
        samples = Counter(row["case_id"] for row in rows if row["side"] == side)
        if short := sum(wanted != "auto" and count < wanted for count in samples.values()):
            yield f"{model} has fewer than {wanted} samples of {plural(short, 'case')}."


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
    live = before.entry.path is None and after.entry.path is None
    return live and before.model != after.model and before.wording != after.wording
