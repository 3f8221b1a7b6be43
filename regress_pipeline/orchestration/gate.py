"""Keeps the `gate` check in step with the reports, where they change without the asset `diff`.

Dagster goes on showing a partition's last evaluation, so whatever replaces or withdraws the reports also
has to replace that.
"""

from pathlib import Path

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)

from regress_pipeline.config.project import Partition
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration import advice, verdict_metadata
from regress_pipeline.orchestration.metadata import Metadata
from regress_pipeline.orchestration.partitions import partition_key

GATE = dg.AssetCheckKey(dg.AssetKey("diff"), "gate")

Events = tuple[dg.AssetCheckEvaluation, dg.AssetObservation]


def withdrawn(instance: dg.DagsterInstance, partition: Partition) -> Events:
    """For a run that makes some of the verdict's inputs again, and stops short of `diff`."""
    reason = "A run that left out `diff` made its inputs again, so the old reports were removed."
    step = f"For a verdict, {advice.to_compare(partition)}"
    shown: Metadata = {"verdict": "stale", "compared": f"{partition.model} on {partition.dataset}"}
    check = dg.AssetCheckResult(
        passed=False,
        severity=dg.AssetCheckSeverity.WARN,
        description=f"stale: {step}",
        metadata=shown | {"reason": reason, "next": step},
    )
    return _events(instance, partition, check, dict(check.metadata))


def decided(
    instance: dg.DagsterInstance, partition: Partition, diff: Diff, folder: Path | None, more: Metadata
) -> Events:
    """For a verdict that the asset `diff` did not give. `more` has what to do `next`."""
    check = verdict_metadata.check_of(GATE.name, diff, folder, more)
    shown = verdict_metadata.of_diff(diff, folder) | more if folder else dict(check.metadata)
    return _events(instance, partition, check, shown)


def _events(
    instance: dg.DagsterInstance, partition: Partition, check: dg.AssetCheckResult, shown: Metadata
) -> Events:
    """The observation covers each entry of the last materialization, on the partition's page."""
    key, target = partition_key(partition), None
    made = dg.AssetRecordsFilter(GATE.asset_key, asset_partitions=[key])
    for last in instance.fetch_materializations(made, limit=1).records:
        assert last.asset_materialization
        # Dagster leaves an evaluation with no target out of the check's status by partition.
        target = Target(storage_id=last.storage_id, run_id=last.run_id, timestamp=last.timestamp)
        old = [name for name in last.asset_materialization.metadata if not name.startswith("dagster/")]
        shown = shown | {name: "(withdrawn)" for name in old if name not in shown}
    evaluation = dg.AssetCheckEvaluation(
        GATE.asset_key,
        GATE.name,
        passed=check.passed,
        metadata=check.metadata,
        target_materialization_data=target,
        severity=check.severity,
        description=check.description,
        blocking=True,
        partition=key,
    )
    return evaluation, dg.AssetObservation(GATE.asset_key, partition=key, metadata=shown)
