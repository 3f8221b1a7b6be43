"""The suite's audit: an asset beside the comparison, which neither feeds nor withdraws a verdict."""

import dagster as dg

from regress_pipeline.config.project import Partition
from regress_pipeline.orchestration.metadata import Metadata
from regress_pipeline.orchestration.resources import new_run
from regress_pipeline.orchestration.scope import PROJECT, Scope
from regress_pipeline.orchestration.step import aside, require_partition
from regress_pipeline.workflows.audit import report
from regress_pipeline.workflows.audit.result import LIMIT, SuiteAudit

_ASSET = "suite_audit"


class AuditConfig(dg.Config):
    judges: bool = False
    limit: int = LIMIT


def audit_asset(scope: Scope) -> dg.AssetsDefinition:
    @scope.asset(_ASSET, "audit", "golden_set", kinds={"duckdb"}, needs=PROJECT)
    def suite_audit(context: dg.AssetExecutionContext, config: AuditConfig) -> dg.MaterializeResult[None]:
        """One row per route and kind of damage: how many damaged replies the checks caught.

        It damages the baseline's replies, so every model's partition of a dataset gives the same result.
        """
        from regress_pipeline.workflows.audit.run import run_audit  # Every step loads this module.

        with aside(new_run(scope, context, *scope.names_in(context.run), kind="audit")) as run:
            require_partition(context)
            found = run_audit(run, judges=config.judges, limit=max(config.limit, 1))
        context.log.info(report.headline(found))
        return dg.MaterializeResult(metadata=_shown(found))

    return suite_audit


def record(partition: Partition, audit: SuiteAudit) -> None:
    """Show an audit that the command made, in the instance at DAGSTER_HOME."""
    key = dg.MultiPartitionKey({"dataset": partition.dataset, "model": partition.model})
    event = dg.AssetMaterialization(_ASSET, partition=key, metadata=_shown(audit))
    with dg.DagsterInstance.get() as instance:
        instance.report_runless_asset_event(event)


def _shown(audit: SuiteAudit) -> Metadata:
    return {
        "result": report.headline(audit),
        "replies": report.sources(audit),
        **{name: dg.MetadataValue.md(text) for name, text in report.markdown_pages(audit).items() if text},
        "caught": audit.caught,
        "total": audit.total,
        "dagster/row_count": len(audit.entries),
    }
