"""The changes that a vendor asked for in a model's request, kept so that its replies are found again."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from regress_pipeline.config.models import RouteOverride
from regress_pipeline.config.project import Project
from regress_pipeline.formats import jsontext
from regress_pipeline.model.dialects import merged, shared, translated
from regress_pipeline.model.sides import Edits
from regress_pipeline.replay.api import Adaptation
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline.replay.target import Target, resolve
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.versions import read_stored

FORMAT = 1

_NOT_FROM_PARAMS = ("store", "tool_choice")
"""We or the case set these, so it takes a null to leave them out."""


class _Stored(BaseModel, defer_build=True):
    format: int = FORMAT
    adaptation: Adaptation


class Adaptations:
    """Each is stored under the request that was refused. The request that it leads to may have another."""

    def __init__(self, root: Path, store: Path) -> None:
        self._root, self._folder = root, store / "adaptations"

    def applied(self, target: Target, route: str) -> Target:
        seen = set()
        while target.entry.adapt and (path := self._path(target, route)) not in seen:
            if (stored := read_stored(path, _Stored, FORMAT, expendable=True)) is None:
                break
            seen.add(path)
            target = self._changed(target, stored.adaptation)
        return target

    def learn(self, target: Target, route: str, adaptation: Adaptation) -> bool:
        """False if it is no news, as the vendor goes on refusing what it asked for."""
        if adaptation in target.adaptations:
            return False
        write_text(self._path(target, route), _Stored(adaptation=adaptation).model_dump_json())
        return True

    def _changed(self, target: Target, adaptation: Adaptation) -> Target:
        entry = target.entry.model_copy(update={"api": adaptation.api or target.entry.api})
        params = merged(translated(target.params, api_of(self._root, entry).identity[0]), adaptation.params)
        kept = params | {name: None for name in _NOT_FROM_PARAMS if adaptation.params.get(name, "") is None}
        fields = {name: getattr(target, name) for name in Target.model_fields}
        return Target(
            **fields | {"entry": entry, "params": kept, "adaptations": [*target.adaptations, adaptation]}
        )

    def _path(self, target: Target, route: str) -> Path:
        asked = [api_of(self._root, target.entry).identity, target.model, route, target.sent_params]
        return self._folder / f"{jsontext.digest(asked)[:32]}.json"


def needs_the_app(adaptation: Adaptation) -> bool:
    """Whether the app must change too. It was we who added `store`."""
    return adaptation.params.keys() != {"store"}


def edits_for(project: Project, name: str, targets: Mapping[str, Target]) -> Edits:
    """Those with which regress.yaml gives a model these requests on these routes."""
    entry, is_written = project.config.models[name], name in project.source.data["models"]
    overrides = {route: entry.routes.get(route, RouteOverride()) for route in targets}
    own = [target for target in targets.values() if target.name == name]
    by_route = {key for override in overrides.values() for key in override.params} - entry.params.keys()
    params = {key: v for key, v in shared([target.params for target in own]).items() if key not in by_route}
    apis = {target.entry.api for target in own}
    whole: dict[str, Any] = (
        {"api": apis.pop() if len(apis) == 1 else entry.api, "params": params} if own else {}
    )
    edits: Edits = {(key,): value for key, value in whole.items() if value != getattr(entry, key)}
    for route, target in targets.items():
        below = whole
        if target.name != name:
            pinned = resolve(project, overrides[route].model or name, route)
            below = {"api": pinned.entry.api, "params": pinned.params}
        gone = {key: target.added_params.get(key) for key in below["params"].keys() - target.params.keys()}
        rest = {key: v for key, v in target.params.items() if (key, v) not in below["params"].items()} | gone
        if below["params"] | rest != below["params"] | overrides[route].params:
            edits["routes", route, "params"] = rest
        if target.entry.api != (overrides[route].api or below["api"]):
            edits["routes", route, "api"] = target.entry.api
    if is_written:
        return {("models", name, *key): value for key, value in edits.items()}
    written = project.entry_as_written(name)
    for (*path, last), value in edits.items():
        under = written
        for step in path:
            under = under.setdefault(step, {})
        under[last] = value
    return {("models", name): written}
