"""A project as one part of a team's code location."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import dagster as dg

from regress_pipeline.comparison.outline import remember_outline
from regress_pipeline.comparison.project import load_project
from regress_pipeline.config.project import data_folder
from regress_pipeline.errors import RegressError
from regress_pipeline.orchestration.audit import audit_asset
from regress_pipeline.orchestration.automation import automated
from regress_pipeline.orchestration.comparison_assets import comparison_assets
from regress_pipeline.orchestration.dataset_assets import dataset_assets
from regress_pipeline.orchestration.decisions import decision_jobs
from regress_pipeline.orchestration.fix import fix_definitions
from regress_pipeline.orchestration.refresh import refresh_definitions
from regress_pipeline.orchestration.resources import resources
from regress_pipeline.orchestration.scope import Scope
from regress_pipeline.orchestration.sensor import arrivals_sensor
from regress_pipeline.orchestration.traffic import traffic_definitions
from regress_pipeline.orchestration.watch import verdicts_sensor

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
        with suppress(RegressError):  # So that a later slip in regress.yaml does not cost the code location.
            remember_outline(load_project(scope.root, scope.data))
        return self._definitions(scope)

    def _definitions(self, scope: Scope) -> dg.Definitions:
        """They name no executor, and so run on that of their code location."""
        drawing, audit = dataset_assets(scope), audit_asset(scope)
        comparing = comparison_assets(scope, sharded=self.sharded, reads_logs=True)
        to_golden = [asset.key for asset in drawing]
        to_diff = [*to_golden, *(key for asset in comparing for key in asset.keys)]
        main = dg.Definitions(
            assets=[*drawing, *comparing, audit],
            jobs=[
                scope.job("build_golden_set", to_golden, "Logs to a golden set."),
                scope.job("compare", to_diff, "Logs to a verdict."),
                scope.job("audit", [*to_golden, audit.key], "What the checks catch. Calls no model."),
                *decision_jobs(scope),
            ],
            sensors=[arrivals_sensor(scope), verdicts_sensor(scope)],
            resources=resources(scope),
        )
        whole = dg.Definitions.merge(
            main, refresh_definitions(scope), traffic_definitions(scope), fix_definitions(scope)
        )
        condition = self.automation_condition
        return automated(scope, whole, [*to_diff, scope.key("traffic")], condition) if condition else whole


def _keys(dep: Any) -> list[dg.AssetKey]:
    if isinstance(dep, dg.AssetsDefinition):
        return list(dep.keys)
    return [
        dg.AssetKey.from_user_string(dep)
        if isinstance(dep, str)
        else dg.AssetDep.from_coercible(dep).asset_key
    ]
