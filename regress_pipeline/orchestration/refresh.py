"""The baseline refresh: its asset and check, its job, and the schedule that regress.yaml sets."""

from contextlib import suppress
from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.outline import read_outline
from regress_pipeline.comparison.project import load_project
from regress_pipeline.comparison.promotion import price_of_adopting
from regress_pipeline.comparison.run import Run
from regress_pipeline.errors import RegressError, describe
from regress_pipeline.eventloop import run_sync
from regress_pipeline.model.diff import FORMAT, Diff
from regress_pipeline.orchestration import advice, metadata, verdict_metadata
from regress_pipeline.orchestration.metadata import Metadata, Results
from regress_pipeline.orchestration.resources import new_run
from regress_pipeline.orchestration.scope import PROJECT, Scope
from regress_pipeline.orchestration.step import failure, is_asked_for_alone
from regress_pipeline.orchestration.verdicts import NO_DRIFT, ShownVerdict
from regress_pipeline.report.files import report_folder
from regress_pipeline.storage.versions import read_stored
from regress_pipeline.workflows.drift import measure_drift

JOB = "refresh_baseline"


def refresh_definitions(scope: Scope) -> dg.Definitions:
    @scope.asset(
        "baseline_drift",
        "monitoring",
        partitioned=False,
        kinds={"json"},
        check=NO_DRIFT,
        needs=PROJECT,
        can_skip=True,
    )
    def baseline_drift(context: dg.AssetExecutionContext) -> Results:
        """One row per route and check: the baseline of record against fresh replies of the same model.

        It buys new replies when it is materialized alone, and nothing in a run with other assets.
        In its reports, "candidate" is the model as it answers today.
        """
        yield from (_refreshed if is_asked_for_alone(context) else _as_it_stands)(scope, context)

    job = scope.job(JOB, baseline_drift.keys, "Fresh replies of the baseline against its record.")
    when = read_outline(scope.root, scope.data).schedule
    about = "Samples the baseline afresh, which spends money. `schedule` in regress.yaml sets the time."
    try:
        load_project(scope.root, scope.data)
    except RegressError as error:  # It waits for a run, so that the run can withdraw its old verdict.
        about = f"regress.yaml is wrong, so each refresh will fail: {error}"
    schedule = dg.ScheduleDefinition(
        name=scope.name("baseline_refresh"),
        job=job,
        cron_schedule=when.cron,
        execution_timezone=when.timezone,
        description=about,
    )
    return dg.Definitions(assets=[baseline_drift], jobs=[job], schedules=[schedule])


def last_refresh(inputs: Inputs) -> tuple[Diff | None, Path]:
    folder = report_folder(inputs.data, inputs.version, None)
    return read_stored(folder / "diff.json", Diff, FORMAT), folder


def about_refresh(scope: Scope, inputs: Inputs, found: Diff) -> Metadata:
    again = f"{advice.to_materialize(scope, JOB)}."
    next_step = "Nothing needs doing." if found.verdict == "pass" else f"To go on, {again}"
    if found.verdict == "fail":
        with suppress(RegressError), Run(inputs) as run:
            price = run_sync(price_of_adopting(run))
            adopting = advice.to_launch(scope, "promote", refreshed="true")
            next_step = f"Taking today's replies as the record {price}: {adopting}. To look again, {again}"
    compared = f"{found.baseline} today against its record, on {found.dataset}"
    return {"next": next_step} | ({"compared": compared} if found.rates else {})


def _refreshed(scope: Scope, context: dg.AssetExecutionContext) -> Results:
    with new_run(scope, context, drift=True) as run:
        try:
            run.begin()
            run.finish(run_sync(measure_drift(run)))
        except Exception as error:
            run.fail(describe(error))
    found, folder = run.diff, run.reports
    assert found is not None
    more = about_refresh(scope, run.inputs, found) | metadata.of_run(run.budget.total())
    if not (found.rates and folder):
        ShownVerdict(scope, context.instance, None, context.run).replace(found, None, more)
        yield verdict_metadata.check_of(found, verdict_metadata.of_diff(found, folder, more))
        raise failure(*found.reasons)
    yield verdict_metadata.concluded(context, found, folder, more)


def _as_it_stands(scope: Scope, context: dg.AssetExecutionContext) -> Results:
    """The last refresh's verdict, if there is one. It must neither fail this run nor turn green."""
    inputs, check = new_run(scope, context).inputs, None
    shown: Metadata = {}
    with suppress(RegressError):  # The run's other assets report a broken project.
        last, folder = last_refresh(inputs)
        if last:
            shown = verdict_metadata.of_diff(last, folder, about_refresh(scope, inputs, last))
            check = verdict_metadata.check_of(last, shown)
    if context.selected_asset_keys:  # A backfill would wait for ever for an asset that is not made.
        skipped = f"This run bought nothing. For a refresh, {advice.to_materialize(scope, JOB)}."
        yield dg.MaterializeResult(metadata=shown | {"skipped": skipped})
    if check:
        said = f"From the last refresh: {check.description}"
        yield check._replace(severity=dg.AssetCheckSeverity.WARN, description=said)
