"""The assets that turn a golden set into a verdict."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

import dagster as dg

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.run import Run
from regress_pipeline.model.reply import SIDES
from regress_pipeline.orchestration import advice, metadata, verdict_metadata
from regress_pipeline.orchestration.gate import GATE
from regress_pipeline.orchestration.partitions import partitioned_check
from regress_pipeline.orchestration.resources import RunParam
from regress_pipeline.orchestration.step import run_stage, step

_ABOUT_GATE = "The verdict: red when the candidate regressed, or the run cannot be trusted."


class _Shared(TypedDict):
    partitions_def: dg.MultiPartitionsDefinition
    group_name: str


def comparison_assets(
    partitions: dg.MultiPartitionsDefinition, shards: Sequence[dg.AssetsDefinition]
) -> list[dg.AssetsDefinition]:
    shared: _Shared = {"partitions_def": partitions, "group_name": "comparison"}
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
    def outputs(context: dg.AssetExecutionContext, run: RunParam) -> Iterator[dg.MaterializeResult[None]]:
        with step(context, run):
            made = run_stage(context, run, stages.make_outputs)
            shown = list(metadata.of_outputs(made.paths, made.samples, run.budget.run, run.inputs.screen))
            notes = metadata.notes(run.inputs.screen(made.notes))
        for side, own in zip(SIDES, shown, strict=True):
            yield dg.MaterializeResult(asset_key=f"{side}_outputs", metadata=own | notes)

    @dg.asset(deps=output_specs, kinds={"duckdb", "parquet"}, **shared)
    def check_results(context: dg.AssetExecutionContext, run: RunParam) -> dg.MaterializeResult[None]:
        """One row per case, model, sample and check: passed, failed, errored or not applicable, and why."""
        return _checked(context, run, stages.make_results)

    @dg.asset(deps=[check_results], kinds={"parquet"}, **shared)
    def confirmations(context: dg.AssetExecutionContext, run: RunParam) -> dg.MaterializeResult[None]:
        """One row per check of each further sample that the gate asked for."""
        return _checked(context, run, stages.make_confirmations)

    @dg.asset(
        deps=[confirmations],
        check_specs=[partitioned_check(GATE.name, "diff", _ABOUT_GATE, partitions, blocking=True)],
        kinds={"json"},
        **shared,
    )
    def diff(context: dg.AssetExecutionContext, run: RunParam) -> Iterator[dg.MaterializeResult[None]]:
        """One row per route and check: both models' pass rates, with the cases that changed.

        It is green once it is made, whatever it found. The verdict is its check, `gate`.
        """
        with step(context, run):
            found = stages.make_diff(run)
            folder = run.finish(found)
            say = context.log.info if found.verdict == "pass" else context.log.error
            say("%s: %s Reports are in %s", found.verdict, " ".join(found.reasons), folder)
            more = metadata.of_run(run.budget.total())
            more |= {"next": advice.after_comparison(found, run.inputs.partition)}
        yield dg.MaterializeResult(
            metadata=verdict_metadata.of_diff(found, folder) | more,
            check_results=[verdict_metadata.check_of(GATE.name, found, folder, more)],
        )

    return [outputs, check_results, confirmations, diff]


def _checked(context: dg.AssetExecutionContext, run: Run, stage: stages.Stage) -> dg.MaterializeResult[None]:
    with step(context, run):
        before = run.budget.total()
        made = run_stage(context, run, stage)
        bought = metadata.of_step(before, run.budget.total())
        (path,), screen = made.paths, run.inputs.screen
        shown = metadata.of_results(path, made.samples, screen)
        return dg.MaterializeResult(metadata=shown | bought | metadata.notes(screen(made.notes)))
