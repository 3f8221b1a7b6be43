"""The assets that turn logs into a golden set. They return no value, so no IO manager stores any text."""

from collections import Counter
from collections.abc import Iterator

import dagster as dg

from regress_pipeline.datasets.sampling import coverage, drawing
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.errors import plural, some
from regress_pipeline.orchestration import metadata
from regress_pipeline.orchestration.partitions import partitioned_check
from regress_pipeline.orchestration.step import RESOURCES, step
from regress_pipeline.report.datasets import mix_table

_NOTHING_TO_DRAW = "No dataset version is waiting to be drawn, so the logs were not read."


@dg.asset(group_name="dataset", kinds={"parquet"}, required_resource_keys=RESOURCES)
def production_logs(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
    """One row per logged turn: its id, time, route, behaviour and place. Text only as keyed hashes."""
    with step(context) as run:
        if not drawing.versions_to_draw(run.project, run.version):
            return dg.MaterializeResult(metadata={"skipped": _NOTHING_TO_DRAW})
        index = drawing.index_logs(run.project)
        counts: metadata.Metadata = {
            "rejected_lines": sum(reject.count for reject in index.totals.rejects),
            "turns_per_route": metadata.counts("Route", index.totals.routes),
        }
        shown = metadata.of_parquet(index.path) | counts | metadata.notes(index.totals.notes)
        return dg.MaterializeResult(metadata=shown)


@dg.asset(
    deps=[production_logs],
    group_name="dataset",
    kinds={"parquet"},
    required_resource_keys=RESOURCES,
    check_specs=[
        dg.AssetCheckSpec(
            "no_pii",
            asset="scrubbed_logs",
            blocking=True,
            description="A second scan of the drawn turns finds no PII. If it does, none of them is written.",
        )
    ],
)
def scrubbed_logs(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
    """One row per turn that a dataset version still to be built draws, with its PII replaced."""
    shown: metadata.Metadata = {"skipped": _NOTHING_TO_DRAW}
    check = dg.AssetCheckResult(passed=True, description="Nothing was drawn, so there was nothing to scan.")
    with step(context) as run:
        replaced: Counter[str] = Counter()
        for version in drawing.versions_to_draw(run.project, run.version):
            scrubbed = drawing.scrub_logs(run.project, version, run.watcher.budget.progress)
            if scrubbed.leaks:
                message = (
                    f"A second scan of {version} found {plural(len(scrubbed.leaks), 'leak')}, so nothing was "
                    f"written: {some(scrubbed.leaks)}. Add a pattern under `pii.patterns`, "
                    "or list a harmless value under `pii.allow`."
                )
                run.fail(message)
                shown, check = {"version": version}, dg.AssetCheckResult(passed=False, description=message)
                break
            replaced.update(scrubbed.draw.replaced)
            check = dg.AssetCheckResult(passed=True, description="A second scan found no PII.")
            shown = metadata.of_parquet(scrubbed.path) | {
                "version": version,
                "repeats_dropped": scrubbed.draw.repeats,
                "replaced": metadata.counts("Kind", replaced),
            }
    yield dg.MaterializeResult(metadata=shown, check_results=[check])


def dataset_assets(partitions: dg.MultiPartitionsDefinition) -> list[dg.AssetsDefinition]:
    thin = f"Warns of a route under {coverage.FEWEST_ON_A_ROUTE} cases, and of a behaviour with one or none."

    @dg.asset(
        deps=[scrubbed_logs],
        partitions_def=partitions,
        group_name="dataset",
        kinds={"json"},
        required_resource_keys=RESOURCES,
        check_specs=[partitioned_check("coverage", "golden_set", thin, partitions, blocking=False)],
    )
    def golden_set(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        """One row per case of the dataset version: what to ask, and what production did."""
        with step(context) as run:
            golden = run.keep(build_golden(run.project, run.partition.dataset))
            mix = coverage.mix_of(run.project, golden.version)
            spots = coverage.thin_spots(golden, mix)
            shown = metadata.of_golden(golden) | ({"mix": metadata.table(mix_table(mix))} if mix else {})
        check = dg.AssetCheckResult(
            passed=not spots, severity=dg.AssetCheckSeverity.WARN, metadata=metadata.notes(spots)
        )
        yield dg.MaterializeResult(metadata=shown, check_results=[check])

    return [production_logs, scrubbed_logs, golden_set]
