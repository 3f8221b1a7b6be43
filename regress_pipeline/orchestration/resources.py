"""What the assets are given: a run, made from the project's settings."""

from collections.abc import Iterator
from datetime import UTC
from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.model.run import RunKind
from regress_pipeline.orchestration.partitions import names_in
from regress_pipeline.orchestration.workers import broker
from regress_pipeline.progress import PeriodicLines

RunParam = dg.ResourceParam[Run]


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The project's folder, and settings that override its regress.yaml for one run."""

    root: str
    report_only: bool = False
    refresh: bool = False
    batch: bool | None = None
    wait: bool = True
    max_drop: float | None = None
    min_ratio: float | None = None
    samples: str | None = None

    def inputs(self, dataset: str | None = None, model: str | None = None) -> Inputs:
        gate = {"max_drop": self.max_drop, "min_ratio": self.min_ratio, "samples": self.samples}
        progress = PeriodicLines(dg.get_dagster_logger().info)
        gate |= {"report_only": self.report_only or None}
        return Inputs(Path(self.root), dataset, model, gate=gate, progress=progress)

    def run(self, inputs: Inputs, kind: RunKind = "compare", *, drift: bool = False) -> Run:
        return Run(inputs, kind, refresh=self.refresh, drift=drift, batch=self.batch, wait=self.wait)


@dg.resource(required_resource_keys={"project"})
def run_resource(context: dg.InitResourceContext) -> Iterator[Run]:
    """One for each of Dagster's runs, so an edit takes effect without reloading the code location."""
    assert context.run and context.instance
    project = context.resources.project
    with project.run(project.inputs(*names_in(context.run))) as run:
        if broker.is_configured() and (record := context.instance.get_run_record_by_id(context.run.run_id)):
            run.as_step_of(context.run.run_id, record.create_timestamp.astimezone(UTC))
        yield run
