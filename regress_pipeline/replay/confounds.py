"""Warnings that a comparison cannot say what it seems to say."""

from regress_pipeline.config.project import Project
from regress_pipeline.errors import some
from regress_pipeline.model.reply import Side
from regress_pipeline.replay.baseline import SavedRequest
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.routing import ReplySources
from regress_pipeline.replay.target import Target


def confounds(project: Project, sources: ReplySources, models: dict[Side, str]) -> list[str]:
    notes = []
    both = [r for r in sources.routes if _changes_both(*(sources.target(*s, r) for s in models.items()))]
    if both:
        notes.append(
            f"This comparison changes both the model and the prompt on {some(both)}, "
            "so a difference could come from either."
        )
    if sources.record:
        saved = sources.record.header.routes
        if unsaved := [route for route in sources.routes if route not in saved]:
            notes.append(f"The baseline of record lacks {some(unsaved)}, so today's prompts were used there.")
        asked = [
            p.target for p in sources.providers("baseline", sources.baseline) if isinstance(p, LiveSource)
        ]
        promoted = {request.files for request in saved.values()}
        if any(t.entry.function and SavedRequest.of(project, t).files not in promoted for t in asked):
            notes.append(
                f"The code of {sources.baseline} has changed since it was promoted, "
                "and today's code answered the cases that the record lacks."
            )
    return notes


def _changes_both(before: Target, after: Target) -> bool:
    live = before.entry.path is None and after.entry.path is None
    return live and before.model != after.model and before.wording != after.wording
