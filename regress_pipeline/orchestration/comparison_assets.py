"""The assets that turn a golden set into a verdict."""

from collections.abc import Iterator

import dagster as dg

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.project import load_project
from regress_pipeline.errors import RegressError
from regress_pipeline.eventloop import run_sync
from regress_pipeline.formats import jsontext
from regress_pipeline.model.reply import SIDES
from regress_pipeline.orchestration import advice, metadata, traffic, verdict_metadata
from regress_pipeline.orchestration.resources import RUN
from regress_pipeline.orchestration.scope import Scope
from regress_pipeline.orchestration.step import run_stage, step
from regress_pipeline.orchestration.verdicts import GATE

_ABOUT_GATE = "The verdict: red when the candidate regressed, or the run cannot be trusted."


def comparison_assets(
    scope: Scope, *, sharded: bool = False, reads_logs: bool = False
) -> list[dg.AssetsDefinition]:
    """If it `reads_logs`, `diff` sets them against the cases where that is quick."""
    shards = _shard_assets(scope) if sharded else []
    output_specs = [
        dg.AssetSpec(
            **scope.asset(f"{side}_outputs", "comparison", "golden_set", *(shard.key for shard in shards)),
            description=f"One row per case and sample: the {side}'s reply, with its latency and cost.",
            kinds={"parquet"},
        )
        for side in SIDES
    ]

    @dg.multi_asset(name=scope.name("outputs"), specs=output_specs, required_resource_keys={scope.name(RUN)})
    def outputs(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        with step(scope, context) as run:
            made = run_stage(scope, context, stages.make_outputs)
            shown = list(metadata.of_outputs(made.paths, made.samples, run.budget.run, run.inputs.screen))
            notes = metadata.notes(run.inputs.screen(made.notes))
        for spec, path, own in zip(output_specs, made.paths, shown, strict=True):
            yield dg.MaterializeResult(
                asset_key=spec.key,
                metadata=own | notes,
                data_version=metadata.version_of(path),
            )

    @dg.asset(
        **scope.asset("check_results", "comparison", *stages.OUTPUTS),
        required_resource_keys={scope.name(RUN)},
        kinds={"duckdb", "parquet"},
    )
    def check_results(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """One row per case, model, sample and check: passed, failed, errored or not applicable, and why."""
        return _checked(scope, context, stages.make_results)

    @dg.asset(
        **scope.asset("confirmations", "comparison", "check_results"),
        required_resource_keys={scope.name(RUN)},
        kinds={"parquet"},
    )
    def confirmations(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """One row per check of each further sample that the gate asked for."""
        return _checked(scope, context, stages.make_confirmations)

    @dg.asset(
        **scope.asset("diff", "comparison", "confirmations"),
        required_resource_keys={scope.name(RUN)},
        check_specs=[scope.check(*GATE, _ABOUT_GATE, blocking=True)],
        kinds={"json"},
    )
    def diff(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        """One row per route and check: both models' pass rates, with the cases that changed.

        It is green once it is made, whatever it found. The verdict is its check, `gate`.
        """
        with step(scope, context) as run:
            found, inputs = stages.make_diff(run), run.inputs
            folder = run.finish(found)
            say = context.log.info if found.verdict == "pass" else context.log.error
            say("%s: %s Reports are in %s", found.verdict, " ".join(found.reasons), folder)
        next_step = advice.after_comparison(scope, found, inputs.partition, inputs.project)
        more = metadata.of_run(run.budget.total())
        more |= traffic.beside_verdict(scope, context.instance, inputs, next_step, reads_logs=reads_logs)
        yield dg.MaterializeResult(
            metadata=verdict_metadata.of_diff(found, folder, more),
            check_results=[verdict_metadata.check_of(GATE[1], found, folder, more)],
            data_version=dg.DataVersion(jsontext.digest(found.model_dump_json())),
        )

    return [*shards, outputs, check_results, confirmations, diff]


def _checked(
    scope: Scope, context: dg.AssetExecutionContext, stage: stages.Stage
) -> dg.MaterializeResult[None]:
    with step(scope, context) as run:
        before = run.budget.total()
        made = run_stage(scope, context, stage)
        bought = metadata.of_step(before, run.budget.total())
        (path,), screen = made.paths, run.inputs.screen
        return dg.MaterializeResult(
            metadata=metadata.of_results(path, made.samples, screen)
            | bought
            | metadata.notes(screen(made.notes)),
            data_version=metadata.version_of(path),
        )


def _shard_assets(scope: Scope) -> list[dg.AssetsDefinition]:
    """They split a replay among workers."""
    try:
        shards = load_project(scope.root, scope.data).config.shards
    except RegressError:  # A run reports it, on its partition.
        shards = 1
    return [_shard_asset(scope, number, shards) for number in range(1, shards + 1)]


def _shard_asset(scope: Scope, number: int, shards: int) -> dg.AssetsDefinition:
    @dg.asset(
        **scope.asset(f"replay_shard_{number}", "shards", "golden_set"),
        required_resource_keys={scope.name(RUN)},
    )
    def shard(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """Both models' replies to a share of the cases, in the reply store."""
        with step(scope, context, begins=False) as run:
            cases = run_sync(stages.prefetch_shard(run, number, shards))
            return dg.MaterializeResult(metadata={"cases": cases, "bought_in_this_step": str(run.budget)})

    return shard
