"""The assets that split a replay among workers."""

import dagster as dg

from regress_pipeline.comparison.project import load_project
from regress_pipeline.comparison.stages import prefetch_shard
from regress_pipeline.errors import RegressError
from regress_pipeline.eventloop import run_sync
from regress_pipeline.orchestration.resources import RUN, needing
from regress_pipeline.orchestration.scope import Scope
from regress_pipeline.orchestration.step import step


def shard_assets(scope: Scope) -> list[dg.AssetsDefinition]:
    try:
        shards = load_project(scope.root, scope.data).config.shards
    except RegressError:  # A run reports it, on its partition.
        shards = 1
    return [_shard_asset(scope, number, shards) for number in range(1, shards + 1)]


def _shard_asset(scope: Scope, number: int, shards: int) -> dg.AssetsDefinition:
    def shard(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """Both models' replies to a share of the cases, in the reply store."""
        with step(scope, context, begins=False) as run:
            cases = run_sync(prefetch_shard(run, number, shards))
            return dg.MaterializeResult(metadata={"cases": cases, "bought_in_this_step": str(run.budget)})

    return dg.asset(**scope.asset(f"replay_shard_{number}", "shards", "golden_set"), **needing(scope, RUN))(
        shard
    )
