"""Keeps the checks in step with the project, where it changes outside Dagster or a run is killed."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import dagster as dg
from dagster._core.event_api import PartitionKeyFilter

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.latest import stored_diff
from regress_pipeline.comparison.project import load_project
from regress_pipeline.comparison.run import Run
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.errors import RegressError
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration import advice, refresh
from regress_pipeline.orchestration.scope import Scope
from regress_pipeline.orchestration.verdicts import GATE, NO_DRIFT, STALE, ShownVerdict, check_key
from regress_pipeline.replay.baseline import promoted_baseline
from regress_pipeline.report.files import report_folder
from regress_pipeline.storage.tables import StaleError

_ABOUT = (
    "Marks a verdict as stale once its baseline, model, cases or checks have changed, and shows verdicts "
    "that were given outside Dagster. It starts no run, and spends nothing."
)
_LOST = (
    "The run ended with no verdict, as when it loses a worker or runs out of time. What it bought is stored."
)
_OUT_OF_DATE = "It is out of date: the baseline of record, a model, a case or a check has changed since."
_PROMOTED = "It has been promoted since."
_SECONDS_A_TICK = 20


def verdicts_sensor(scope: Scope) -> dg.SensorDefinition:
    @dg.sensor(
        name=scope.name("watch_verdicts"), default_status=dg.DefaultSensorStatus.RUNNING, description=_ABOUT
    )
    def watch_verdicts(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """A tick that runs out of time leaves the partition that it reached in its cursor."""
        until = time.monotonic() + _SECONDS_A_TICK
        try:
            project = load_project(scope.root, scope.data)
            follow_refresh(scope, context.instance, project)
        except RegressError as error:
            return dg.SensorResult(skip_reason=str(error))
        for partition in gated_partitions(scope, context.instance):
            if partition.key >= (context.cursor or ""):
                if time.monotonic() > until:
                    return dg.SensorResult(skip_reason="The next tick goes on.", cursor=partition.key)
                follow_gate(scope, context.instance, project, partition)
        return dg.SensorResult(skip_reason="The checks say what the reports say.", cursor=" ")

    return watch_verdicts


def gated_partitions(scope: Scope, instance: dg.DagsterInstance) -> Iterator[Partition]:
    found = instance.event_log_storage.get_asset_check_partition_info([check_key(scope, GATE)])
    return filter(None, map(scope.partition, sorted(info.partition_key or "" for info in found)))


def follow_gate(scope: Scope, instance: dg.DagsterInstance, project: Project, partition: Partition) -> None:
    """The sensor and a job may both be here at once, so what is shown follows from the files alone."""
    if not (last := _last_evaluation(scope, instance, partition)):
        return
    shown, verdict, when = last
    with suppress(RegressError):  # The partition's next run reports it.
        diff = stored_diff(project, partition)
        folder = report_folder(project.data, partition.dataset, partition.model)
        is_new = diff is not None and _is_newer(folder, when)
        if verdict is None and not is_new and (diff is None or shown.run.is_failure):
            lost = Diff(
                verdict="error", reasons=[_LOST], dataset=partition.dataset, candidate=partition.model
            )
            shown.replace(lost, None, {"next": f"To go on, {advice.to_resume(scope, partition)}"})
        elif verdict in ("error", STALE) and not is_new:
            return
        elif diff is None:
            shown.withdraw("Its reports have been removed.")
        elif diff.verdict != "error" and _is_out_of_date(project, partition):
            if _was_promoted(project, partition, folder):
                shown.withdraw(_PROMOTED, f"{partition.model} is the baseline of record now.")
            else:
                shown.withdraw(_OUT_OF_DATE)
        elif is_new:
            shown.replace(diff, folder, {"next": advice.after_comparison(scope, diff, partition, project)})


def follow_refresh(scope: Scope, instance: dg.DagsterInstance, project: Project) -> None:
    if not (last := _last_evaluation(scope, instance, None)):
        return
    (shown, verdict, when), inputs = last, Inputs(project.root, data=project.data)
    diff, folder = refresh.last_refresh(inputs)
    if diff and _is_newer(folder, when):
        shown.replace(diff, folder, refresh.about_refresh(scope, inputs, diff))
    elif verdict is None and shown.run.job_name == scope.name(refresh.JOB) and not diff:
        lost = Diff(verdict="error", reasons=[_LOST], refresh=True)
        shown.replace(lost, None, refresh.about_refresh(scope, inputs, lost))


def _last_evaluation(
    scope: Scope, instance: dg.DagsterInstance, partition: Partition | None
) -> tuple[ShownVerdict, object, float] | None:
    """With its verdict, which is None if its run gave none, and its time. None while that run goes on."""
    key = check_key(scope, GATE if partition else NO_DRIFT)
    only = PartitionKeyFilter(key=partition.key if partition else None)
    for last in instance.event_log_storage.get_asset_check_execution_history(key, 1, partition_filter=only):
        if last.event and (run := instance.get_run_by_id(last.run_id)) and run.is_finished:
            found = last.evaluation  # Until there is one, this is the plan to make it.
            verdict = found.metadata.get("verdict") if isinstance(found, dg.AssetCheckEvaluation) else None
            return (
                ShownVerdict(scope, instance, partition, run),
                verdict and verdict.value,
                last.event.timestamp,
            )
    return None


def _is_newer(reports: Path, than: float) -> bool:
    with suppress(OSError):
        return (reports / "diff.json").stat().st_mtime > than
    return False


def _was_promoted(project: Project, partition: Partition, reports: Path) -> bool:
    path = project.record_file(partition.dataset)
    if not path.exists() or _is_newer(reports, path.stat().st_mtime):
        return False
    record = promoted_baseline(project, partition.dataset)
    return record is not None and record.header.model == partition.model


def _is_out_of_date(project: Project, partition: Partition) -> bool:
    try:
        with Run(Inputs(project.root, partition.dataset, partition.model, data=project.data)) as run:
            stages.require_all_current(run)
    except StaleError:
        return True
    return False
