"""Today's traffic against the current dataset version: an asset, its warning, its job and its schedule."""

from collections.abc import Iterator

import dagster as dg

from regress_pipeline.errors import RegressError
from regress_pipeline.orchestration import metadata
from regress_pipeline.orchestration.resources import ProjectResource
from regress_pipeline.workflows.traffic import measure_traffic

_CHECK = dg.AssetCheckSpec(
    "matches_traffic",
    asset="traffic",
    description="Warns of routes, tools and behaviours that the set lacks, and of shares that have shifted.",
)


@dg.asset(group_name="monitoring", kinds={"parquet"}, check_specs=[_CHECK])
def traffic(project: ProjectResource) -> Iterator[dg.MaterializeResult[None]]:
    """One row per way in which today's logs differ from the current dataset version. It calls no model."""
    shown: metadata.Metadata = {}
    try:
        if (inputs := project.inputs()).project.config.logs is None:
            passed, said = True, "regress.yaml names no logs, so there is nothing to match."
        else:
            found = measure_traffic(inputs)
            passed, said = not found.changes, found.headline
            said += " `regress update` drafts the next version." * (not passed)
            shown = metadata.notes(found.changes) | {
                "dagster/row_count": len(found.changes),
                "without_a_case": found.without_a_case / found.turns,
            }
    except RegressError as error:  # It must not turn a run red that also has a verdict to give.
        passed, said = False, str(error)
    check = dg.AssetCheckResult(
        passed=passed, severity=dg.AssetCheckSeverity.WARN, description=said, metadata=shown
    )
    yield dg.MaterializeResult(metadata={"result": said} | shown, check_results=[check])


traffic_job = dg.define_asset_job(
    "check_traffic", [traffic], description="Today's logs against the golden set."
)
traffic_schedule = dg.ScheduleDefinition(
    name="traffic_check",
    job=traffic_job,
    cron_schedule="0 5 * * *",
    execution_timezone="UTC",
    description="Reads the logs each day, and warns if the golden set no longer matches them.",
)
