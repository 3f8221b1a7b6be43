"""The assets that turn a golden set into a verdict."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

import dagster as dg

from regress_pipeline.checks.results import make_results
from regress_pipeline.gate.compare import make_diff
from regress_pipeline.gate.confirmations import make_confirmations
from regress_pipeline.model.reply import SIDES
from regress_pipeline.orchestration import metadata, verdict_metadata
from regress_pipeline.orchestration.partitions import partitioned_check
from regress_pipeline.orchestration.step import RESOURCES, step
from regress_pipeline.replay.outputs import make_outputs
from regress_pipeline.report.files import publish

_GATE = "The verdict: red when the candidate regressed, or the run cannot be trusted."


class _Shared(TypedDict):
    partitions_def: dg.MultiPartitionsDefinition
    group_name: str
    required_resource_keys: set[str]


def comparison_assets(
    partitions: dg.MultiPartitionsDefinition, shards: Sequence[dg.AssetsDefinition]
) -> list[dg.AssetsDefinition]:
    shared: _Shared = {
        "partitions_def": partitions,
        "group_name": "comparison",
        "required_resource_keys": RESOURCES,
    }
    output_specs = [
        dg.AssetSpec(
            f"{side}_outputs",
            deps=["golden_set", *shards],
            description=f"One row per case and sample: the {side}'s reply, with its latency and cost.",
            kinds={"parquet"},
        )
        for side in SIDES
    ]

    @dg.multi_asset(specs=output_specs, **shared)
    def outputs(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        with step(context) as run:
            run.require_sound_suite()
            budget = run.watcher.budget
            made = make_outputs(run.project, run.partition, run.golden, budget, refresh=run.settings.refresh)
            both = {"bought_in_this_run": str(budget)} | metadata.notes(made.notes)
            shown = {side: metadata.of_outputs(path) | both for side, path in made.paths.items()}
        for side in SIDES:
            yield dg.MaterializeResult(asset_key=f"{side}_outputs", metadata=shown[side])

    @dg.asset(deps=output_specs, kinds={"duckdb", "parquet"}, **shared)
    def check_results(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """One row per case, model, sample and check: passed, failed, errored or not applicable, and why."""
        with step(context) as run:
            results = make_results(run.project, run.partition, run.golden, run.watcher.budget)
            bought = {"bought_in_this_run": str(run.watcher.budget)}
            return dg.MaterializeResult(
                metadata=metadata.of_results(results.path) | bought | metadata.notes(results.notes)
            )

    @dg.asset(deps=[check_results], kinds={"parquet"}, **shared)
    def confirmations(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """One row per check of each further sample that the gate asked for."""
        with step(context) as run:
            made = make_confirmations(run.project, run.partition, run.golden, run.watcher.budget)
            return dg.MaterializeResult(
                metadata=metadata.of_results(made.path) | {"bought_in_this_run": str(run.watcher.budget)}
            )

    @dg.asset(
        deps=[confirmations],
        check_specs=[partitioned_check("gate", "diff", _GATE, partitions, blocking=True)],
        kinds={"json"},
        **shared,
    )
    def diff(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        """One row per route and check: both models' pass rates, with the cases that changed.

        It is green once it is made, whatever it found. The verdict is its check, `gate`.
        """
        with step(context) as run:
            found = make_diff(run.project, run.partition, run.golden)
            folder = publish(run.project.root, run.partition, found)
            run.watcher.diff = found
            say = context.log.info if found.verdict == "pass" else context.log.error
            say("%s: %s Reports are in %s", found.verdict, " ".join(found.reasons), folder)
        check = verdict_metadata.check_of("gate", found, folder)
        yield dg.MaterializeResult(metadata=verdict_metadata.of_diff(found, folder), check_results=[check])

    return [outputs, check_results, confirmations, diff]
