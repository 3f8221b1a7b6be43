"""The baseline refresh: its asset and check, its job, and the schedule that regress.yaml sets."""

from collections.abc import Iterator
from pathlib import Path

import dagster as dg
from pydantic import ValidationError

from regress_pipeline.config.project import read_source
from regress_pipeline.config.schema import ScheduleConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.eventloop import run_sync
from regress_pipeline.orchestration import verdict_metadata
from regress_pipeline.orchestration.metadata import Metadata
from regress_pipeline.orchestration.resources import ProjectResource
from regress_pipeline.orchestration.step import step
from regress_pipeline.workflows.drift import TO_ADOPT, measure_drift

_CHECK = dg.AssetCheckSpec(
    "no_drift",
    asset="baseline_drift",
    blocking=True,
    description="Red when the baseline does worse than when it was promoted, or could not be sampled.",
)


@dg.asset(group_name="monitoring", kinds={"json"}, check_specs=[_CHECK])
def baseline_drift(
    context: dg.AssetExecutionContext, project: ProjectResource
) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
    """One row per route and check: the baseline of record against fresh replies of the same model.

    Each run buys new replies. In its reports, "candidate" is the model as it answers today.
    """
    with project.engine(drift=True) as engine:
        try:
            with step(context, engine, owns_verdict=True):
                found = run_sync(measure_drift(engine))
                folder = engine.finish(found)
        except dg.Failure:
            assert engine.diff is not None
            yield verdict_metadata.check_of(_CHECK.name, engine.diff, None)
            raise
    say = context.log.info if found.verdict == "pass" else context.log.error
    say("%s: %s Reports are in %s", found.verdict, " ".join(found.reasons), folder)
    own: Metadata = {"compared": f"{found.baseline} today against its record, on {found.dataset}"}
    own |= {"next": TO_ADOPT} if found.verdict == "fail" else {}
    yield dg.MaterializeResult(
        metadata=verdict_metadata.of_diff(found, folder) | own | {"bought_in_this_run": str(engine.budget)},
        check_results=[verdict_metadata.check_of(_CHECK.name, found, folder)],
    )


refresh_job = dg.define_asset_job(
    "refresh_baseline", [baseline_drift], description="Fresh replies of the baseline against its record."
)


def refresh_schedule(root: Path) -> dg.ScheduleDefinition:
    """A fault in `schedule` waits for a run like any other, so that the run can withdraw its old verdict."""
    try:
        when = ScheduleConfig.model_validate(read_source(root).data.get("schedule"))
        about = "Samples the baseline afresh, which spends money. `schedule` in regress.yaml sets the time."
    except (RegressError, ValidationError):
        when = ScheduleConfig()
        about = "`schedule` in regress.yaml is wrong, so this is the default time. Any run says what to mend."
    return dg.ScheduleDefinition(
        name="baseline_refresh",
        job=refresh_job,
        cron_schedule=when.cron,
        execution_timezone=when.timezone,
        default_status=dg.DefaultScheduleStatus.STOPPED,
        description=about,
    )
