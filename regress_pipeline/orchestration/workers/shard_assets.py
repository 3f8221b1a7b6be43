"""The assets that split a replay among workers."""

from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.project import load_project
from regress_pipeline.comparison.stages import prefetch_shard
from regress_pipeline.errors import RegressError
from regress_pipeline.eventloop import run_sync
from regress_pipeline.orchestration.resources import RunParam
from regress_pipeline.orchestration.step import step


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
    )
    def shard(context: dg.AssetExecutionContext, run: RunParam) -> dg.MaterializeResult[None]:
        """Both models' replies to a share of the cases, in the reply store."""
        with step(context, run):
            cases = run_sync(prefetch_shard(run, number, shards))
            return dg.MaterializeResult(metadata={"cases": cases, "bought_in_this_step": str(run.budget)})

    return shard
