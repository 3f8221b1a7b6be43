"""A project's Dagster definitions."""

from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.run import Run
from regress_pipeline.orchestration.audit import audit_asset, audit_job
from regress_pipeline.orchestration.comparison_assets import comparison_assets
from regress_pipeline.orchestration.dataset_assets import dataset_assets
from regress_pipeline.orchestration.fix import fix_asset, fix_job
from regress_pipeline.orchestration.partitions import partitions_of
from regress_pipeline.orchestration.refresh import baseline_drift, refresh_job, refresh_schedule
from regress_pipeline.orchestration.resources import ProjectResource, run_resource
from regress_pipeline.orchestration.sensor import arrivals_sensor
from regress_pipeline.orchestration.traffic import traffic, traffic_job, traffic_schedule
from regress_pipeline.orchestration.workers.broker import broker_url, is_configured
from regress_pipeline.orchestration.workers.shard_assets import shard_assets


def build_definitions(root: Path, run: Run | None = None) -> dg.Definitions:
    """Given a `run`, the definitions serve that one alone, in this process."""
    partitions = partitions_of(root, run.inputs.model if run else None)
    on_workers = run is None and is_configured()
    shards = shard_assets(root, partitions) if on_workers else []
    return dg.Definitions(
        assets=[
            *dataset_assets(partitions),
            *comparison_assets(partitions, shards),
            *shards,
            baseline_drift,
            traffic,
            audit_asset(partitions),
            fix_asset(partitions),
        ],
        jobs=[
            dg.define_asset_job("build_golden_set", "*golden_set", description="Logs to a golden set."),
            dg.define_asset_job("compare", "*diff", description="Logs to a verdict."),
            refresh_job,
            audit_job,
            fix_job,
            traffic_job,
        ],
        schedules=[refresh_schedule(root), traffic_schedule],
        sensors=[arrivals_sensor(root, partitions)],
        resources={"project": ProjectResource(root=str(root)), "run": run or run_resource},
        # The stages run in a line, and a process for each would import Dagster again.
        executor=_workers() if on_workers else dg.in_process_executor,
    )


def _workers() -> dg.ExecutorDefinition:
    broker_url()
    from regress_pipeline.orchestration.workers.executor import on_workers

    return on_workers
