"""Today's traffic against the current dataset version: an asset, its warning, its job and its schedule."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.config.project import Project
from regress_pipeline.datasets.sampling import drawing
from regress_pipeline.errors import RegressError, describe
from regress_pipeline.logs.sources import find_logs, is_url
from regress_pipeline.orchestration import advice, metadata
from regress_pipeline.orchestration.metadata import Metadata
from regress_pipeline.orchestration.resources import new_run
from regress_pipeline.orchestration.scope import PROJECT, Check, Scope
from regress_pipeline.workflows.traffic import measure_traffic

_ABOUT = "Warns of routes, tools and behaviours that the set lacks, and of shares that have shifted."
_CHECK = Check("matches_traffic", _ABOUT)
_QUICK_BYTES = 100_000_000


def traffic_definitions(scope: Scope) -> dg.Definitions:
    @scope.asset(
        "traffic",
        "monitoring",
        *scope.deps,
        partitioned=False,
        kinds={"parquet"},
        check=_CHECK,
        needs=PROJECT,
    )
    def traffic(context: dg.AssetExecutionContext) -> metadata.Results:
        """One row per way in which today's logs differ from the current set. It calls no model."""
        shown = _measured(scope, new_run(scope, context).inputs)
        yield dg.MaterializeResult(metadata=shown)
        yield dg.AssetCheckResult(
            passed="next" not in shown,
            severity=dg.AssetCheckSeverity.WARN,
            description=" ".join([shown["result"], shown.get("next", "")]).strip(),
            metadata=shown,
        )

    job = scope.job("check_traffic", [traffic.key], "Today's logs against the golden set.")
    schedule = dg.ScheduleDefinition(
        name=scope.name("traffic_check"),
        job=job,
        cron_schedule="0 5 * * *",
        execution_timezone="UTC",
        description="Reads the logs each day, and warns if the golden set no longer matches them.",
    )
    return dg.Definitions(assets=[traffic], jobs=[job], schedules=[schedule])


def beside_verdict(
    scope: Scope, instance: dg.DagsterInstance, inputs: Inputs, next_step: str, *, reads_logs: bool
) -> Metadata:
    """How well the verdict's cases stand for the `traffic`, and what to do `next` in view of that."""
    if inputs.project.config.logs is None:
        return {"next": next_step}
    if reads_logs and _are_quick_to_read(inputs.project):
        found = _measured(scope, inputs)
    else:
        found = _last_measured(scope, instance, inputs.version)
    warning = f"{found['result']} {found['next']} " if "next" in found else ""
    return {"traffic": found["result"], "next": warning + next_step}


def _measured(scope: Scope, inputs: Inputs) -> Metadata:
    """The `result`, and what to do `next` if it is a warning."""
    again = f"{advice.to_materialize(scope, 'check_traffic')}."
    try:
        if inputs.project.config.logs is None:
            return {"result": "regress.yaml names no logs, so there is nothing to match."}
        if drawing.versions_to_draw(inputs.project, inputs.version):
            return {"result": f"{inputs.version} has yet to be drawn, so there is nothing to match."}
        found = measure_traffic(inputs)
    except Exception as error:  # It must not turn a run red that also has a verdict to give.
        return {"result": describe(error), "next": f"Then {again}"}
    shown: Metadata = {"result": found.headline, "version": found.version}
    if found.unread:
        shown["next"] = f"Then {again}"
    elif found.changes:
        shown["next"] = f"To draft the next version, {advice.to_launch(scope, 'update')}."
    counts = {"dagster/row_count": len(found.changes), "without_a_case": found.without_a_case / found.turns}
    return shown | metadata.notes(found.changes) | counts


def _last_measured(scope: Scope, instance: dg.DagsterInstance, version: str) -> Metadata:
    event = instance.get_latest_materialization_event(scope.key("traffic"))
    if event and event.asset_materialization:
        last = {name: entry.value for name, entry in event.asset_materialization.metadata.items()}
        if last.get("version") == version:
            return last | {
                "result": f"On {datetime.fromtimestamp(event.timestamp, UTC):%F}: {last['result']}"
            }
    return {"result": f"Not checked. To see, {advice.to_materialize(scope, 'check_traffic')}."}


def _are_quick_to_read(project: Project) -> bool:
    """Small files that this machine has read before. A verdict must not wait for a warehouse."""
    logs = project.config.logs
    if logs and not any(map(is_url, logs.paths)) and drawing.index_file(project).exists():
        with suppress(RegressError):
            files = find_logs(project).files
            return all(isinstance(f.path, Path) for f in files) and sum(f.size for f in files) <= _QUICK_BYTES
    return False
