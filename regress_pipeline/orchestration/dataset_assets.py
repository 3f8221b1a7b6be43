"""The assets that turn logs into a golden set. They return no value, so no IO manager stores any text."""

from collections import Counter

import dagster as dg

from regress_pipeline.comparison.inputs import LeakError
from regress_pipeline.datasets.sampling import coverage, drawing
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.datasets.versions.manifest import FEWEST_ON_A_ROUTE
from regress_pipeline.orchestration import metadata
from regress_pipeline.orchestration.scope import Check, Scope
from regress_pipeline.orchestration.step import step
from regress_pipeline.report.datasets import mix_table

_NO_PII = Check(
    "no_pii",
    "A second scan of the drawn turns finds no PII. If it does, none of them is written.",
    blocking=True,
)
_COVERAGE = Check(
    "coverage", f"Warns of a route under {FEWEST_ON_A_ROUTE} cases, and of a behaviour with one or none."
)


def dataset_assets(scope: Scope) -> list[dg.AssetsDefinition]:
    @scope.asset("production_logs", "dataset", *scope.deps, partitioned=False, kinds={"parquet"})
    def production_logs(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """One row per logged turn: its id, time, route, behaviour and place. Text only as keyed hashes."""
        with step(scope, context) as run:
            if not drawing.versions_to_draw(run.inputs.project, run.inputs.dataset):
                return _as_it_was(context)
            index = drawing.index_logs(run.inputs.project)
            shown: metadata.Metadata = {
                **metadata.of_table(index.path, run.inputs.screen),
                "rejected_lines": sum(reject.count for reject in index.totals.rejects),
                "turns_per_route": metadata.counts("Route", index.totals.routes),
                **metadata.notes(index.totals.notes),
            }
            return dg.MaterializeResult(metadata=shown, data_version=metadata.version_of(index.path))

    @scope.asset(
        "scrubbed_logs", "dataset", "production_logs", partitioned=False, kinds={"parquet"}, check=_NO_PII
    )
    def scrubbed_logs(context: dg.AssetExecutionContext) -> metadata.Results:
        """One row per turn that a dataset version still to be built draws, with its PII replaced."""
        made, scan = _as_it_was(context), "Nothing was drawn, so there was nothing to scan."
        with step(scope, context) as run:
            replaced = Counter[str]()
            for version in drawing.versions_to_draw(run.inputs.project, run.inputs.dataset):
                try:
                    scrubbed = run.inputs.draw(version)
                except LeakError as leak:
                    yield dg.AssetCheckResult(passed=False, description=str(leak))
                    raise
                replaced.update(scrubbed.draw.replaced)
                shown: metadata.Metadata = {
                    **metadata.of_table(scrubbed.path, run.inputs.screen),
                    "version": version,
                    "repeats_dropped": scrubbed.draw.repeats,
                    "replaced": metadata.counts("Kind", replaced),
                }
                made = dg.MaterializeResult(metadata=shown, data_version=metadata.version_of(scrubbed.path))
                scan = "A second scan found no PII."
        yield made
        yield dg.AssetCheckResult(passed=True, description=scan)

    @scope.asset("golden_set", "dataset", "scrubbed_logs", kinds={"json"}, check=_COVERAGE)
    def golden_set(context: dg.AssetExecutionContext) -> metadata.Results:
        """One row per case of the dataset version: what to ask, and what production did."""
        with step(scope, context) as run:
            golden = run.inputs.golden = build_golden(run.inputs.project, run.inputs.version)
            mix = coverage.mix_of(run.inputs.project, golden.version)
            spots = coverage.thin_spots(golden, mix)
            shown = metadata.of_golden(golden, run.inputs.screen)
            shown |= {"mix": metadata.table(mix_table(mix))} if mix else {}
        yield dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(golden.content_hash))
        yield dg.AssetCheckResult(
            passed=not spots, severity=dg.AssetCheckSeverity.WARN, metadata=metadata.notes(spots)
        )

    return [production_logs, scrubbed_logs, golden_set]


def _as_it_was(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
    """An asset that had nothing to do keeps its data version, so that nothing after it looks out of date."""
    last = context.instance.get_latest_materialization_event(context.asset_key)
    tags = last and last.asset_materialization and last.asset_materialization.tags
    return dg.MaterializeResult(
        metadata={"skipped": "No dataset version is waiting to be drawn, so the logs were not read."},
        data_version=dg.DataVersion((tags or {}).get("dagster/data_version", "unread")),
    )
