"""What the assets are given: an engine for the run, made from the project's settings."""

from collections.abc import Iterator
from datetime import UTC
from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.engine import Engine
from regress_pipeline.orchestration.partitions import names_in
from regress_pipeline.orchestration.workers import broker
from regress_pipeline.progress import PeriodicLines

EngineParam = dg.ResourceParam[Engine]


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

    def engine(self, dataset: str | None = None, model: str | None = None, *, drift: bool = False) -> Engine:
        gate = {"max_drop": self.max_drop, "min_ratio": self.min_ratio, "samples": self.samples}
        return Engine(
            Path(self.root),
            dataset,
            model,
            gate=gate | {"report_only": self.report_only or None},
            refresh=self.refresh,
            drift=drift,
            batch=self.batch,
            wait=self.wait,
            progress=PeriodicLines(dg.get_dagster_logger().info),
        )


@dg.resource(required_resource_keys={"project"})
def engine_resource(context: dg.InitResourceContext) -> Iterator[Engine]:
    """One engine for each run, so an edit takes effect without reloading the code location."""
    assert context.run and context.instance
    with context.resources.project.engine(*names_in(context.run)) as engine:
        if broker.is_configured() and (record := context.instance.get_run_record_by_id(context.run.run_id)):
            engine.as_step_of(context.run.run_id, record.create_timestamp.astimezone(UTC))
        yield engine
