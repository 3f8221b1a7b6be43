"""Starts one comparison for each model or dataset version that is added while the sensor is on."""

import json
from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.project import load_project
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.errors import RegressError, some
from regress_pipeline.orchestration.scope import Scope
from regress_pipeline.storage.versions import require_known

FORMAT = 1
_ABOUT = (
    "Compares each new model on the current dataset, and the candidate on each new dataset version, which "
    "spends money. What regress.yaml holds when the sensor is turned on does not count as new."
)


def arrivals_sensor(scope: Scope) -> dg.SensorDefinition:
    @dg.sensor(name=scope.name("compare_new"), job_name=scope.name("compare"), description=_ABOUT)
    def compare_new(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        try:
            project = load_project(scope.root, scope.data)
            project.dataset()
            seen = json.loads(context.cursor) if context.cursor else None
            if seen:
                require_known(Path("the sensor's cursor"), seen["format"], FORMAT)
        except RegressError as error:
            return dg.SensorResult(skip_reason=str(error))
        now = {"datasets": set(project.config.datasets), "models": set(project.config.models)}
        # A name that is taken out is remembered, so that putting it back buys nothing.
        known = {key: sorted(names.union(seen[key] if seen else ())) for key, names in now.items()}
        cursor = json.dumps({"format": FORMAT} | known)
        if seen is None or context.is_first_tick_since_sensor_start:
            reason = "Now watching. Models and dataset versions that are added from now on will be compared."
            return dg.SensorResult(skip_reason=reason, cursor=cursor)
        wanted = _wanted(project, *(now[key] - set(seen[key]) for key in ("datasets", "models")))
        if waiting := [key for key in wanted if not scope.partition(key)]:
            reason = f"To start {some(waiting)}, click Reload definitions, so that Dagster has the partition."
            return dg.SensorResult(skip_reason=reason)
        if not wanted:
            return dg.SensorResult(skip_reason="Nothing new to compare.", cursor=cursor)
        requests = [dg.RunRequest(run_key=key, partition_key=key) for key in wanted]
        return dg.SensorResult(run_requests=requests, cursor=cursor)

    return compare_new


def _wanted(project: Project, new_versions: set[str], new_models: set[str]) -> list[str]:
    """With no `candidate`, a new version has no model that is clearly meant, and none is guessed."""
    config = project.config
    models = sorted(new_models - ({config.baseline} - {config.candidate}))
    wanted = [Partition(project.dataset(), model) for model in models]
    if config.candidate:
        wanted += [Partition(version, config.candidate) for version in sorted(new_versions)]
    return list(dict.fromkeys(partition.key for partition in wanted))
