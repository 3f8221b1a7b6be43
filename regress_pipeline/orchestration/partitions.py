"""The one partitions definition, dataset by model. It is static, because CI's Dagster instance is empty."""

import warnings
from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.outline import read_outline
from regress_pipeline.comparison.project import load_project
from regress_pipeline.config.project import Partition, data_folder


def partitions_of(root: Path, also: str | None = None) -> dg.MultiPartitionsDefinition:
    """Other faults in regress.yaml wait for a run, which can then report them on its partition.

    `also` is a model that a command named, and that may have no entry.
    """
    outline = read_outline(root, data_folder(root))
    if not (outline.datasets and outline.models):
        load_project(root)  # Raises, and says what is wrong.
    return dg.MultiPartitionsDefinition(
        {
            "dataset": dg.StaticPartitionsDefinition(outline.datasets),
            "model": dg.StaticPartitionsDefinition(
                list(dict.fromkeys(filter(None, [*outline.models, also])))
            ),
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


def names_in(run: dg.DagsterRun) -> tuple[str | None, str | None]:
    """The dataset and model of a run's partition, which its unpartitioned assets can see too."""
    dataset, _, model = run.tags.get("dagster/partition", "").partition("|")
    return dataset or None, model or None


def partition_of(run: dg.DagsterRun) -> Partition | None:
    dataset, model = names_in(run)
    return Partition(dataset, model) if dataset and model else None
