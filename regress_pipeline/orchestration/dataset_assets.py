"""The assets that turn logs into a golden set. They return no value, so no IO manager stores any text."""

import dagster as dg

from regress_pipeline.golden import stages
from regress_pipeline.orchestration import metadata
from regress_pipeline.orchestration.step import RESOURCES, step

_NOTHING_TO_DRAW = {"skipped": "No dataset version is waiting to be drawn, so the logs were not read."}


@dg.asset(group_name="dataset", kinds={"parquet"}, required_resource_keys=RESOURCES)
def production_logs(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
    """One row per logged turn: its id, time, route, behaviour and place. Text only as keyed hashes."""
    with step(context) as run:
        if not stages.versions_to_draw(run.project, run.version):
            return dg.MaterializeResult(metadata=_NOTHING_TO_DRAW)
        index = stages.index_logs(run.project)
        counts: metadata.Metadata = {
            "rejected_lines": index.rejected,
            "turns_per_route": metadata.counts("Route", index.routes),
        }
        return dg.MaterializeResult(
            metadata=metadata.of_parquet(index.path) | counts | metadata.notes(index.notes)
        )


@dg.asset(deps=[production_logs], group_name="dataset", kinds={"parquet"}, required_resource_keys=RESOURCES)
def scrubbed_logs(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
    """One row per turn that a dataset version still to be built draws, with its PII replaced."""
    with step(context) as run:
        versions = stages.versions_to_draw(run.project, run.version)
        if not versions:
            return dg.MaterializeResult(metadata=_NOTHING_TO_DRAW)
        drawn = [stages.scrub_logs(run.project, version) for version in versions]
        counts: metadata.Metadata = {
            "versions": ", ".join(versions),
            "dagster/row_count": sum(scrubbed.turns for scrubbed in drawn),
            "repeats_dropped": drawn[-1].repeats,
            "replaced": metadata.counts("Kind", drawn[-1].replaced),
        }
        return dg.MaterializeResult(metadata=metadata.of_parquet(drawn[-1].path) | counts)


def dataset_assets(partitions: dg.MultiPartitionsDefinition) -> list[dg.AssetsDefinition]:
    @dg.asset(
        deps=[scrubbed_logs],
        partitions_def=partitions,
        group_name="dataset",
        kinds={"json"},
        required_resource_keys=RESOURCES,
    )
    def golden_set(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """One row per case of the dataset version: what to ask, and what production did."""
        with step(context) as run:
            return dg.MaterializeResult(
                metadata=metadata.of_golden(stages.build_golden(run.project, run.partition.dataset))
            )

    return [production_logs, scrubbed_logs, golden_set]
