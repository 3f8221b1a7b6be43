"""One worker's part of a replay. It only fills the reply store, from which the outputs are then made."""

from dataclasses import replace

from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.outputs import Sides, first_asks
from regress_pipeline.replay.runner import prefetch
from regress_pipeline.replay.sources.routing import ReplySources


def shard_of(golden: GoldenSet, number: int, shards: int) -> GoldenSet:
    """Dealt in turn, so that each shard has its share of a slow route. `number` counts from 1."""
    return replace(golden, cases=golden.cases[number - 1 :: shards])


def replay_shard(
    project: Project, partition: Partition, shard: GoldenSet, budget: Budget, refresh: bool
) -> None:
    sources = ReplySources(project, shard, budget, refresh=refresh)
    prefetch(sources, first_asks(project, shard, sources, Sides.of(sources, partition.model)))
