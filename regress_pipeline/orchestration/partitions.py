"""The one partitions definition, dataset by model. It is static, because CI's Dagster instance is empty."""

import warnings
from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.project import load_project
from regress_pipeline.config.outline import read_outline
from regress_pipeline.config.project import Partition
from regress_pipeline.report.files import withdraw


def partitions_of(root: Path) -> dg.MultiPartitionsDefinition:
    """Other faults in regress.yaml wait for a run, which can then report them on its partition."""
    outline = read_outline(root)
    if not (outline.datasets and outline.models):
        withdraw(root, None, None)
        load_project(root)  # Raises, and says what is wrong.
    return dg.MultiPartitionsDefinition(
        {
            "dataset": dg.StaticPartitionsDefinition(outline.datasets),
            "model": dg.StaticPartitionsDefinition(outline.models),
        }
    )


def partitioned_check(
    name: str, asset: str, description: str, partitions: dg.MultiPartitionsDefinition, *, blocking: bool
) -> dg.AssetCheckSpec:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)  # Partitioned checks are in preview.
        return dg.AssetCheckSpec(
            name, asset=asset, description=description, blocking=blocking, partitions_def=partitions
        )


def partition_key(partition: Partition) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey({"dataset": partition.dataset, "model": partition.model})


def run_partition(context: dg.AssetExecutionContext) -> Partition | None:
    """The partition of the run, which its unpartitioned assets can see too."""
    if not context.has_partition_key:
        return None
    dataset, model = str(context.partition_key).split("|")
    return Partition(dataset, model)
