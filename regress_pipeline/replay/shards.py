"""One worker's part of a replay. It only fills the reply store, from which the outputs are then made."""

from dataclasses import replace

from regress_pipeline.config.project import Partition, Project
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.meter import Meter
from regress_pipeline.replay.outputs import Sides, first_asks
from regress_pipeline.replay.roster import Roster
from regress_pipeline.replay.runner import stock


def shard_of(golden: GoldenSet, number: int, shards: int) -> GoldenSet:
    """Dealt in turn, so that each shard has its share of a slow route. `number` counts from 1."""
    return replace(golden, cases=golden.cases[number - 1 :: shards])


def replay_shard(
    project: Project, partition: Partition, shard: GoldenSet, meter: Meter, refresh: bool
) -> None:
    roster = Roster(project, shard, meter, refresh=refresh)
    stock(roster, first_asks(project, shard, roster, Sides.of(roster, partition.model)))
