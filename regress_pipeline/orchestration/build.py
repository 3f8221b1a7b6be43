"""A project's Dagster definitions."""

from pathlib import Path

import dagster as dg

from regress_pipeline.orchestration.audit import audit_asset, audit_job
from regress_pipeline.orchestration.comparison_assets import comparison_assets
from regress_pipeline.orchestration.dataset_assets import dataset_assets
from regress_pipeline.orchestration.partitions import partitions_of
from regress_pipeline.orchestration.refresh import baseline_drift, refresh_job, refresh_schedule
from regress_pipeline.orchestration.resources import ProjectResource, Watcher
from regress_pipeline.orchestration.sensor import arrivals_sensor
from regress_pipeline.orchestration.workers.broker import broker_url
from regress_pipeline.orchestration.workers.shard_assets import shard_assets


def build_definitions(project: ProjectResource, watcher: Watcher) -> dg.Definitions:
    partitions = partitions_of(Path(project.root))
    shards = shard_assets(Path(project.root), partitions) if watcher.on_workers else []
    return dg.Definitions(
        assets=[
            *dataset_assets(partitions),
            *comparison_assets(partitions, shards),
            *shards,
            baseline_drift,
            audit_asset(partitions),
        ],
        jobs=[
            dg.define_asset_job("build_golden_set", "*golden_set", description="Logs to a golden set."),
            dg.define_asset_job("compare", "*diff", description="Logs to a verdict."),
            refresh_job,
            audit_job,
        ],
        schedules=[refresh_schedule(Path(project.root))],
        sensors=[arrivals_sensor(Path(project.root), partitions)],
        resources={"project": project, "watcher": watcher},
        executor=_executor(watcher),
    )


def _executor(watcher: Watcher) -> dg.ExecutorDefinition:
    if not watcher.on_workers:  # The stages run in a line, and a process for each would import Dagster again.
        return dg.in_process_executor
    broker_url()
    from regress_pipeline.orchestration.workers.executor import on_workers

    return on_workers
