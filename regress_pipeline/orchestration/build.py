"""A project's Dagster definitions. They name no executor, and so run on that of their code location."""

from contextlib import suppress

import dagster as dg

from regress_pipeline.comparison.outline import remember_outline
from regress_pipeline.comparison.project import load_project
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
from regress_pipeline.orchestration.shard_assets import shard_assets
from regress_pipeline.orchestration.traffic import traffic_definitions
from regress_pipeline.orchestration.watch import verdicts_sensor


def definitions_of(
    scope: Scope, *, sharded: bool = False, condition: dg.AutomationCondition[dg.AssetKey] | None = None
) -> dg.Definitions:
    with suppress(
        RegressError
    ):  # So that a later slip in regress.yaml does not cost the whole code location.
        remember_outline(load_project(scope.root, scope.data))
    drawing, audit, shards = dataset_assets(scope), audit_asset(scope), shard_assets(scope) if sharded else []
    comparing = [*shards, *comparison_assets(scope, shards, reads_logs=True)]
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
    return automated(scope, whole, [*to_diff, scope.key("traffic")], condition) if condition else whole
