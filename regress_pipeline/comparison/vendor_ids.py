"""A model that a command names by its vendor's id, though regress.yaml has no entry for it."""

import re
from typing import Any

from msgspec.structs import replace

from regress_pipeline.comparison.entries import UNKNOWN, LoggedRequests, parse_model_name
from regress_pipeline.config.models import JudgeConfig, ModelConfig
from regress_pipeline.config.project import Project
from regress_pipeline.config.schema import is_partition_key
from regress_pipeline.datasets.versions.manifest import read_manifest
from regress_pipeline.formats.commented import plain

_MOST_SLIPS = 2


def with_model(project: Project, name: str | None) -> Project:
    """The project, with an entry for this name if it is a model's id that has none. No file is changed.

    A judge that `init` could not name for want of a candidate gets this model too.
    """
    models = project.config.models
    if not name or name in models or not is_partition_key(name):
        return project
    same = [entry for entry in models.values() if entry.model == name]
    if (entry := same[0] if len(same) == 1 else _as_init_would(project, name)) is None:
        return project
    unnamed = (key for key, judge in project.config.judges.items() if judge.model == UNKNOWN)
    judges = {key: JudgeConfig(**parse_model_name(name).entry(key)) for key in unnamed}
    changed = {"models": models | {name: entry}, "judges": project.config.judges | judges}
    return replace(project, config=project.config.model_copy(update=changed))


def _as_init_would(project: Project, name: str) -> ModelConfig | None:
    model = parse_model_name(name)
    is_an_id = model.vendor or (model.is_served_locally and _digits(name))
    if not is_an_id or any(_is_a_slip(name, other) for other in project.config.models):
        return None
    return ModelConfig.model_validate(plain(_logged(project).entry(model, name)))


def _is_a_slip(name: str, other: str) -> bool:
    """A vendor's ids are much alike, but no slip changes a version's number."""
    from rapidfuzz.distance import OSA  # Every command loads this module.

    return _digits(name) == _digits(other) and OSA.distance(name.lower(), other.lower()) <= _MOST_SLIPS


def _digits(name: str) -> list[str]:
    return re.findall(r"\d", name)


def _logged(project: Project) -> LoggedRequests:
    """Each route's settings, as the latest version that was drawn from logs found them."""
    manifests = map(read_manifest, map(project.manifest_file, project.config.datasets))
    draws = [manifest.draw for manifest in manifests if manifest and manifest.draw]
    found: dict[str, Any] = {route: own for draw in draws for route, own in (draw.requests or {}).items()}
    settings = {route: found.get(route, {}) for route in project.config.routes}
    longest = max((draw.longest_turn for draw in draws if draw.longest_turn), default=None)
    return LoggedRequests(settings, next((m for draw in draws[::-1] for m in draw.models), None), longest)
