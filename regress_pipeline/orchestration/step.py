"""What every asset does around its work: open the project, and turn a fault into an `error` verdict."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import dagster as dg

from regress_pipeline.config.project import Partition, Project
from regress_pipeline.errors import RegressError, describe
from regress_pipeline.gate.diff import Diff
from regress_pipeline.golden.dataset import GoldenSet, load_golden
from regress_pipeline.orchestration.partitions import run_partition
from regress_pipeline.orchestration.resources import ProjectResource, Watcher
from regress_pipeline.replay.meter import PeriodicLines
from regress_pipeline.report.files import publish, withdraw

RESOURCES = {"project", "watcher"}

_BEFORE_ANY_COMPARISON = {dg.AssetKey(name) for name in ("production_logs", "scrubbed_logs", "golden_set")}


@dataclass
class Step:
    project: Project
    settings: ProjectResource
    watcher: Watcher
    _partition: Partition | None

    @property
    def version(self) -> str | None:
        return self._partition.dataset if self._partition else None

    @property
    def partition(self) -> Partition:
        if self._partition is None:
            raise RegressError("This asset needs a partition. Add --partition 'DATASET|MODEL'.")
        return self.project.partition(self._partition.dataset, self._partition.model)

    @cached_property
    def golden(self) -> GoldenSet:
        return load_golden(self.project, self.partition.dataset)


@contextmanager
def step(context: dg.AssetExecutionContext) -> Iterator[Step]:
    resource: ProjectResource = context.resources.project
    watcher: Watcher = context.resources.watcher
    root, partition = Path(resource.root), run_partition(context)
    compares = not context.job_def.asset_layer.selected_asset_keys <= _BEFORE_ANY_COMPARISON
    project = None
    try:
        if partition and compares:
            withdraw(root, partition.dataset, partition.model)
        project = resource.load()
        watcher.meter.cap = project.config.max_cost_usd
        watcher.meter.progress = watcher.progress or PeriodicLines(context.log.info)
        yield Step(project, resource, watcher, partition)
        return
    except Exception as error:
        message = describe(error)
    watcher.diff = Diff(
        verdict="error",
        reasons=message.split("\n"),
        dataset=partition.dataset if partition else None,
        baseline=project.config.baseline if project else None,
        candidate=partition.model if partition else None,
    )
    if partition and compares:
        with suppress(RegressError):  # The disk may be the fault, and the first message says so.
            publish(root, partition, watcher.diff)
    # Raised out here so that Dagster does not store the original exception, which may hold log text.
    raise dg.Failure(message, allow_retries=False) from None
