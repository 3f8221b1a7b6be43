"""The baseline refresh: its asset and check, its job, and the schedule that regress.yaml sets."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import dagster as dg
from pydantic import ValidationError

from regress_pipeline.comparison.project import load_project
from regress_pipeline.config.project import data_folder, read_source
from regress_pipeline.config.schema import ScheduleConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.eventloop import run_sync
from regress_pipeline.model.diff import FORMAT, Diff
from regress_pipeline.orchestration import advice, metadata, verdict_metadata
from regress_pipeline.orchestration.metadata import Metadata
from regress_pipeline.orchestration.resources import ProjectResource
from regress_pipeline.orchestration.step import is_asked_for_alone, step
from regress_pipeline.report.files import report_folder
from regress_pipeline.storage.versions import read_stored
from regress_pipeline.workflows.drift import TO_ADOPT, measure_drift

_CHECK = dg.AssetCheckSpec(
    "no_drift",
    asset="baseline_drift",
    blocking=True,
    description="Red when the baseline does worse than when it was promoted, or could not be sampled.",
)
_SKIPPED = f"Nothing was bought, as the run has other assets too. For a refresh, {advice.TO_REFRESH}"
_NEXT = {
    "pass": "Nothing needs doing.",
    "fail": f"{TO_ADOPT} The UI has no button for that. To look again, {advice.TO_REFRESH}",
}
_TO_RETRY = f"To go on, {advice.TO_REFRESH}"
_SPEC = dg.AssetSpec(
    _CHECK.asset_key,
    group_name="monitoring",
    kinds={"json"},
    description=(
        "One row per route and check: the baseline of record against fresh replies of the same model.\n\n"
        "It buys new replies when it is materialized alone, and nothing in a run with other assets. "
        'In its reports, "candidate" is the model as it answers today.'
    ),
)


@dg.multi_asset(specs=[_SPEC], check_specs=[_CHECK], can_subset=True)  # Only so may a run skip the check.
def baseline_drift(
    context: dg.AssetExecutionContext, project: ProjectResource
) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
    if not is_asked_for_alone(context):
        if context.selected_asset_keys:  # A backfill would wait for ever for an asset that is not made.
            yield dg.MaterializeResult(metadata={"skipped": _SKIPPED})
        yield from _as_it_stands(Path(project.root))
        return
    with project.run(project.inputs(), drift=True) as run:
        try:
            with step(context, run, owns_verdict=True):
                found = run_sync(measure_drift(run))
                folder = run.finish(found)
        except dg.Failure:
            assert run.diff is not None
            yield verdict_metadata.check_of(_CHECK.name, run.diff, None, _about(run.diff))
            raise
    say = context.log.info if found.verdict == "pass" else context.log.error
    say("%s: %s Reports are in %s", found.verdict, " ".join(found.reasons), folder)
    more = _about(found) | metadata.of_run(run.budget.total())
    yield dg.MaterializeResult(
        metadata=verdict_metadata.of_diff(found, folder) | more,
        check_results=[verdict_metadata.check_of(_CHECK.name, found, folder, more)],
    )


def _about(found: Diff) -> Metadata:
    compared = f"{found.baseline} today against its record, on {found.dataset}"
    return {"next": _NEXT.get(found.verdict, _TO_RETRY)} | ({"compared": compared} if found.rates else {})


def _as_it_stands(root: Path) -> Iterator[dg.AssetCheckResult]:
    """The last refresh's verdict, if there is one. It must neither fail this run nor turn green."""
    with suppress(RegressError):  # The run's other assets report a broken project.
        folder = report_folder(data_folder(root), load_project(root).dataset(), None)
        if last := read_stored(folder / "diff.json", Diff, FORMAT):
            check = verdict_metadata.check_of(_CHECK.name, last, folder, _about(last))
            yield dg.AssetCheckResult(
                passed=check.passed,
                severity=dg.AssetCheckSeverity.WARN,
                description=f"From the last refresh: {check.description}",
                metadata=check.metadata,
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
