"""Replacing a verdict that Dagster shows, where its reports change and its asset is not materialized.

Dagster goes on showing a check's last evaluation, and the metadata of an asset's last materialization.
"""

from pathlib import Path

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)
from msgspec import Struct

from regress_pipeline.config.project import Partition
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration import advice, verdict_metadata
from regress_pipeline.orchestration.metadata import Metadata
from regress_pipeline.orchestration.scope import Check, Scope

GATE = Check(
    "gate", "The verdict: red when the candidate regressed, or the run cannot be trusted.", blocking=True
)
NO_DRIFT = Check(
    "no_drift",
    "Red when the baseline does worse than when it was promoted, or could not be sampled.",
    blocking=True,
)
STALE = "stale"


def check_key(scope: Scope, check: Check) -> dg.AssetCheckKey:
    return dg.AssetCheckKey(scope.key({GATE: "diff", NO_DRIFT: "baseline_drift"}[check]), check.name)


class ShownVerdict(Struct, frozen=True):
    """That of a partition's `gate`, or with no partition that of `no_drift`."""

    scope: Scope
    instance: dg.DagsterInstance
    partition: Partition | None
    run: dg.DagsterRun
    """Dagster keeps one evaluation of a check for each run and partition. This run's is replaced."""

    def withdraw(self, reason: str, next_step: str | None = None) -> None:
        assert self.partition
        step = next_step or f"For a verdict, {advice.to_compare(self.scope, self.partition)}"
        compared = f"{self.partition.model} on {self.partition.dataset}"
        shown: Metadata = {"verdict": STALE, "compared": compared, "reason": reason, "next": step}
        check = dg.AssetCheckResult(
            passed=False, severity=dg.AssetCheckSeverity.WARN, description=f"{STALE}: {step}", metadata=shown
        )
        self._show(check, shown)

    def replace(self, diff: Diff, folder: Path | None, more: Metadata) -> None:
        """`more` has what to do `next`."""
        shown = verdict_metadata.of_diff(diff, folder, more)
        self._show(verdict_metadata.check_of(diff, shown), shown)

    def _show(self, check: dg.AssetCheckResult, shown: Metadata) -> None:
        asset, name = check_key(self.scope, GATE if self.partition else NO_DRIFT)
        key = self.partition.key if self.partition else None
        self._cover_overview(asset, key, shown)
        target, made = None, dg.AssetRecordsFilter(asset, asset_partitions=[key] if key else None)
        for last in self.instance.fetch_materializations(made, limit=1).records:
            assert last.asset_materialization
            # Dagster leaves an evaluation with no target out of the check's status by partition.
            target = Target(storage_id=last.storage_id, run_id=last.run_id, timestamp=last.timestamp)
            old = [name for name in last.asset_materialization.metadata if not name.startswith("dagster/")]
            shown = shown | {name: "(withdrawn)" for name in old if name not in shown}
        if key:  # A partition's page lays an observation over each entry of the last materialization.
            self.instance.report_runless_asset_event(
                dg.AssetObservation(asset, partition=key, metadata=shown)
            )
        evaluation = dg.AssetCheckEvaluation(
            asset,
            name,
            passed=check.passed,
            metadata=check.metadata,
            target_materialization_data=target,
            severity=check.severity,
            description=check.description,
            blocking=True,
            partition=key,
        )
        kind = dg.DagsterEventType.ASSET_CHECK_EVALUATION.value
        event = dg.DagsterEvent(kind, self.run.job_name, event_specific_data=evaluation)
        self.instance.report_dagster_event(event, self.run.run_id)

    def _cover_overview(self, asset: dg.AssetKey, key: str | None, shown: Metadata) -> None:
        """The Overview shows only the newest materialization, so one that has this verdict gets a successor.

        Its partition is none of ours. With the real one a backfill would pass over a run that failed, and
        with none Dagster would drop the check of every partition.
        """
        event, revised = self.instance.get_latest_materialization_event(asset), key and f"{key} (revised)"
        if event and event.asset_materialization and event.asset_materialization.partition in (key, revised):
            self.instance.report_runless_asset_event(
                dg.AssetMaterialization(asset, partition=revised, metadata=shown)
            )
