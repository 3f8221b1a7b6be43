"""The assets that split a replay among workers."""

from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.project import load_project
from regress_pipeline.errors import RegressError
from regress_pipeline.orchestration.step import RESOURCES, step
from regress_pipeline.replay.shards import replay_shard, shard_of


def shard_assets(root: Path, partitions: dg.MultiPartitionsDefinition) -> list[dg.AssetsDefinition]:
    try:
        shards = load_project(root).config.shards
    except RegressError:  # A run reports it, on its partition.
        shards = 1
    return [_shard_asset(number, shards, partitions) for number in range(1, shards + 1)]


def _shard_asset(number: int, shards: int, partitions: dg.MultiPartitionsDefinition) -> dg.AssetsDefinition:
    @dg.asset(
        name=f"replay_shard_{number}",
        deps=["golden_set"],
        partitions_def=partitions,
        group_name="shards",
        required_resource_keys=RESOURCES,
    )
    def shard(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """Both models' replies to a share of the cases, in the reply store."""
        with step(context) as run:
            run.require_sound_suite()
            own, budget = shard_of(run.golden, number, shards), run.watcher.budget
            replay_shard(run.project, run.partition, own, budget, run.settings.refresh)
            return dg.MaterializeResult(
                metadata={"cases": len(own.cases), "bought_in_this_step": str(budget)}
            )

    return shard
