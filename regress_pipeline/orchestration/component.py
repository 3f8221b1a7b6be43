"""A project as one part of a team's code location."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import dagster as dg

from regress_pipeline.config.project import data_folder
from regress_pipeline.orchestration.build import definitions_of
from regress_pipeline.orchestration.scope import Scope

_Path = dg.Resolver.default(model_field_type=str)


@dataclass
class RegressComponent(dg.Component, dg.Resolvable):
    """Tells whether a new LLM or prompt breaks an app: one regress-pipeline project's assets and jobs."""

    project: Annotated[str | Path, _Path] = "."
    """The folder of its regress.yaml, from the root of the Dagster project."""
    key_prefix: Annotated[str | Sequence[str], dg.Resolver.default(model_field_type=str | list[str])] = ()
    """Goes before each asset's key, and before the name of each job, resource, schedule and sensor."""
    deps: Annotated[Sequence[Any], dg.Resolver.default(model_field_type=list[str])] = ()
    """The assets that write the logs, or their keys."""
    data_dir: Annotated[str | Path, _Path] = "data"
    """Where it stores everything, from `project`."""
    automation_condition: Annotated[
        dg.AutomationCondition | None, dg.Resolver.default(model_field_type=str | None)  # type: ignore[type-arg]
    ] = None
    """When to draw the set, compare the candidate and check the traffic."""
    sharded: bool = False
    """Splits the replay into as many steps as `shards` in regress.yaml says."""

    def build_defs(self, context: dg.ComponentLoadContext | None = None) -> dg.Definitions:
        """With no `context`, `project` starts at the current folder."""
        root = ((context.project_root if context else Path()) / Path(self.project).expanduser()).resolve()
        prefix = self.key_prefix.split("/") if isinstance(self.key_prefix, str) else self.key_prefix
        deps = [self.deps] if isinstance(self.deps, str) else self.deps
        keys = [key for dep in deps for key in _keys(dep)]
        scope = Scope(root, data_folder(root, str(self.data_dir)), [part for part in prefix if part], keys)
        return definitions_of(scope, sharded=self.sharded, condition=self.automation_condition)


def _keys(dep: Any) -> list[dg.AssetKey]:
    if isinstance(dep, dg.AssetsDefinition):
        return list(dep.keys)
    return [
        dg.AssetKey.from_user_string(dep)
        if isinstance(dep, str)
        else dg.AssetDep.from_coercible(dep).asset_key
    ]
