"""The assets that turn logs into a golden set. They return no value, so no IO manager stores any text."""

from collections import Counter
from collections.abc import Iterator

import dagster as dg

from regress_pipeline.comparison.inputs import LeakError
from regress_pipeline.datasets.sampling import coverage, drawing
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.datasets.versions.manifest import FEWEST_ON_A_ROUTE
from regress_pipeline.orchestration import metadata
from regress_pipeline.orchestration.resources import RUN
from regress_pipeline.orchestration.scope import Scope
from regress_pipeline.orchestration.step import show_leak, step
from regress_pipeline.report.datasets import mix_table

_NOTHING_TO_DRAW = "No dataset version is waiting to be drawn, so the logs were not read."
_NO_PII = "A second scan of the drawn turns finds no PII. If it does, none of them is written."
_THIN = f"Warns of a route under {FEWEST_ON_A_ROUTE} cases, and of a behaviour with one or none."


def dataset_assets(scope: Scope) -> list[dg.AssetsDefinition]:
    @dg.asset(
        **scope.asset("production_logs", "dataset", *scope.deps, partitioned=False),
        required_resource_keys={scope.name(RUN)},
        kinds={"parquet"},
    )
    def production_logs(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """One row per logged turn: its id, time, route, behaviour and place. Text only as keyed hashes."""
        with step(scope, context) as run:
            if not drawing.versions_to_draw(run.inputs.project, scope.names_in(context.run)[0]):
                return dg.MaterializeResult(
                    metadata={"skipped": _NOTHING_TO_DRAW}, data_version=_as_it_was(context)
                )
            index = drawing.index_logs(run.inputs.project)
            counts: metadata.Metadata = {
                "rejected_lines": sum(reject.count for reject in index.totals.rejects),
                "turns_per_route": metadata.counts("Route", index.totals.routes),
            }
            shown = (
                metadata.of_parquet(index.path, run.inputs.screen)
                | counts
                | metadata.notes(index.totals.notes)
            )
            return dg.MaterializeResult(metadata=shown, data_version=metadata.version_of(index.path))

    @dg.asset(
        **scope.asset("scrubbed_logs", "dataset", "production_logs", partitioned=False),
        required_resource_keys={scope.name(RUN)},
        kinds={"parquet"},
        check_specs=[
            dg.AssetCheckSpec("no_pii", asset=scope.key("scrubbed_logs"), blocking=True, description=_NO_PII)
        ],
    )
    def scrubbed_logs(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        """One row per turn that a dataset version still to be built draws, with its PII replaced."""
        shown: metadata.Metadata = {"skipped": _NOTHING_TO_DRAW}
        check = dg.AssetCheckResult(
            passed=True, description="Nothing was drawn, so there was nothing to scan."
        )
        with step(scope, context) as run:
            replaced, stamp = Counter[str](), _as_it_was(context)
            for version in drawing.versions_to_draw(run.inputs.project, scope.names_in(context.run)[0]):
                try:
                    scrubbed = run.inputs.draw(version)
                except LeakError as leak:
                    show_leak(scope, context, str(leak))
                    shown = {"version": version}
                    check = dg.AssetCheckResult(passed=False, description=str(leak))
                    break
                replaced.update(scrubbed.draw.replaced)
                check = dg.AssetCheckResult(passed=True, description="A second scan found no PII.")
                stamp = metadata.version_of(scrubbed.path)
                shown = metadata.of_parquet(scrubbed.path, run.inputs.screen) | {
                    "version": version,
                    "repeats_dropped": scrubbed.draw.repeats,
                    "replaced": metadata.counts("Kind", replaced),
                }
        yield dg.MaterializeResult(metadata=shown, check_results=[check], data_version=stamp)

    @dg.asset(
        **scope.asset("golden_set", "dataset", "scrubbed_logs"),
        required_resource_keys={scope.name(RUN)},
        kinds={"json"},
        check_specs=[scope.check("golden_set", "coverage", _THIN, blocking=False)],
    )
    def golden_set(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        """One row per case of the dataset version: what to ask, and what production did."""
        with step(scope, context) as run:
            golden = run.inputs.golden = build_golden(run.inputs.project, run.inputs.version)
            mix = coverage.mix_of(run.inputs.project, golden.version)
            spots = coverage.thin_spots(golden, mix)
            shown = metadata.of_golden(golden, run.inputs.screen)
            shown |= {"mix": metadata.table(mix_table(mix))} if mix else {}
        check = dg.AssetCheckResult(
            passed=not spots, severity=dg.AssetCheckSeverity.WARN, metadata=metadata.notes(spots)
        )
        yield dg.MaterializeResult(
            metadata=shown, check_results=[check], data_version=dg.DataVersion(golden.content_hash)
        )

    return [production_logs, scrubbed_logs, golden_set]


def _as_it_was(context: dg.AssetExecutionContext) -> dg.DataVersion:
    """The data version of an asset that had nothing to do, so that nothing after it looks out of date."""
    last = context.instance.get_latest_materialization_event(context.asset_key)
    tags = last and last.asset_materialization and last.asset_materialization.tags
    return dg.DataVersion((tags or {}).get("dagster/data_version", "unread"))
