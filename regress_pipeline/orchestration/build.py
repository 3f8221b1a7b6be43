"""A project's Dagster definitions."""

from pathlib import Path

import dagster as dg

from regress_pipeline.orchestration.comparison_assets import comparison_assets
from regress_pipeline.orchestration.dataset_assets import dataset_assets
from regress_pipeline.orchestration.partitions import partitions_of
from regress_pipeline.orchestration.resources import ProjectResource, Watcher


def build_definitions(project: ProjectResource, watcher: Watcher) -> dg.Definitions:
    partitions = partitions_of(Path(project.root))
    return dg.Definitions(
        assets=[*dataset_assets(partitions), *comparison_assets(partitions)],
        jobs=[
            dg.define_asset_job("build_golden_set", "*golden_set", description="Logs to a golden set."),
            dg.define_asset_job("compare", "*diff", description="Logs to a verdict."),
        ],
        resources={"project": project, "watcher": watcher},
        # The stages run in a line, and a process for each would only import Dagster again.
        executor=dg.in_process_executor,
    )
