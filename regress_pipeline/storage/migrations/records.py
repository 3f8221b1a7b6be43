"""Baselines of record of format 1, made today's as they are read. Their files stay as they are."""

from contextlib import suppress
from dataclasses import replace

from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.baseline import PromotedBaseline, SavedRequest
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline.storage.migrations.replies import older_identity


def upgraded(project: Project, record: PromotedBaseline) -> PromotedBaseline:
    routes = {
        route: saved.model_copy(update={"identity": _identity(project, saved), "files": None})
        for route, saved in record.header.routes.items()
        if saved.is_live
    }
    return replace(record, header=record.header.model_copy(update={"routes": record.header.routes | routes}))


def _identity(project: Project, saved: SavedRequest) -> str | None:
    """The first release saved none. It is today's, unless the hash of a function's files says otherwise."""
    if saved.identity is None:
        with suppress(RegressError):
            entry = saved.target(project).entry
            api = api_of(project.root, entry)
            if saved.files in (None, jsontext.digest(older_identity(project.root, entry, api))[:16]):
                return jsontext.digest(api.identity)[:16]
    return saved.identity
