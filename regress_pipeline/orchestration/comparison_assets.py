"""The assets that turn a golden set into a verdict."""

import dagster as dg

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.project import load_project
from regress_pipeline.errors import RegressError
from regress_pipeline.eventloop import run_sync
from regress_pipeline.model.reply import SIDES
from regress_pipeline.orchestration import advice, metadata, traffic, verdict_metadata
from regress_pipeline.orchestration.scope import RUN, Scope
from regress_pipeline.orchestration.step import run_stage, step
from regress_pipeline.orchestration.verdicts import GATE


def comparison_assets(
    scope: Scope, *, sharded: bool = False, reads_logs: bool = False
) -> list[dg.AssetsDefinition]:
    """If it `reads_logs`, `diff` sets them against the cases where that is quick."""
    shards = _shard_assets(scope) if sharded else []
    before: list[str | dg.AssetKey] = ["golden_set", *(shard.key for shard in shards)]
    about = "One row per case and sample: the {}'s reply, with its latency and cost."
    specs = [
        scope.spec(name, "comparison", *before, kinds={"parquet"}, description=about.format(side))
        for side, name in zip(SIDES, stages.OUTPUTS, strict=True)
    ]

    @dg.multi_asset(name=scope.name("outputs"), specs=specs, required_resource_keys={scope.name(RUN)})
    def outputs(context: dg.AssetExecutionContext) -> metadata.Results:
        with step(scope, context) as run:
            made = run_stage(scope, context, run, stages.make_outputs)
            shown = list(metadata.of_outputs(made, run.budget.run, run.inputs.screen))
        for spec, path, own in zip(specs, made.paths, shown, strict=True):
            yield dg.MaterializeResult(spec.key, own, data_version=metadata.version_of(path))

    @scope.asset("check_results", "comparison", *stages.OUTPUTS, kinds={"duckdb", "parquet"})
    def check_results(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """One row per case, model, sample and check: passed, failed, errored or not applicable, and why."""
        return _checked(scope, context, stages.make_results)

    @scope.asset("confirmations", "comparison", "check_results", kinds={"parquet"})
    def confirmations(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """One row per check of each further sample that the gate asked for."""
        return _checked(scope, context, stages.make_confirmations)

    @scope.asset("diff", "comparison", "confirmations", kinds={"json"}, check=GATE)
    def diff(context: dg.AssetExecutionContext) -> metadata.Results:
        """One row per route and check: both models' pass rates, with the cases that changed.

        It is green once it is made, whatever it found. The verdict is its check, `gate`.
        """
        with step(scope, context) as run:
            found, inputs = stages.make_diff(run), run.inputs
            folder = run.finish(found)
        next_step = advice.after_comparison(scope, found, inputs.partition, inputs.project)
        more = metadata.of_run(run.budget.total())
        more |= traffic.beside_verdict(scope, context.instance, inputs, next_step, reads_logs=reads_logs)
        yield verdict_metadata.concluded(context, found, folder, more)

    return [*shards, outputs, check_results, confirmations, diff]


def _checked(
    scope: Scope, context: dg.AssetExecutionContext, stage: stages.Stage
) -> dg.MaterializeResult[None]:
    with step(scope, context) as run:
        before = run.budget.total()
        made = run_stage(scope, context, run, stage)
        shown = metadata.of_results(made, run.inputs.screen) | metadata.of_step(before, run.budget.total())
        return dg.MaterializeResult(metadata=shown, data_version=metadata.version_of(made.paths[0]))


def _shard_assets(scope: Scope) -> list[dg.AssetsDefinition]:
    """They split a replay among workers."""
    try:
        shards = load_project(scope.root, scope.data).config.shards
    except RegressError:  # A run reports it, on its partition.
        shards = 1
    return [_shard_asset(scope, number, shards) for number in range(1, shards + 1)]


def _shard_asset(scope: Scope, number: int, shards: int) -> dg.AssetsDefinition:
    @scope.asset(f"replay_shard_{number}", "shards", "golden_set")
    def shard(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """Both models' replies to a share of the cases, in the reply store."""
        with step(scope, context, begins=False) as run:
            cases = run_sync(stages.prefetch_shard(run, number, shards))
            return dg.MaterializeResult(metadata={"cases": cases, "bought_in_this_step": str(run.budget)})

    return shard
