"""How the `regress` command uses Dagster: it runs a job in this process, or records a verdict."""

import dagster as dg

from regress_pipeline.comparison.run import Run
from regress_pipeline.config.project import Partition
from regress_pipeline.orchestration import advice
from regress_pipeline.orchestration.comparison_assets import comparison_assets
from regress_pipeline.orchestration.dataset_assets import dataset_assets
from regress_pipeline.orchestration.scope import RUN, Scope
from regress_pipeline.orchestration.verdicts import ShownVerdict

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(job: str, run: Run) -> bool:
    """Whether `compare` or `build_golden_set` succeeded, in the instance at DAGSTER_HOME.

    Only that job is defined, as a person is waiting.
    """
    scope = Scope(run.inputs.root, run.inputs.data, unlisted=[run.inputs.partition.model])
    assets = [*dataset_assets(scope), *(comparison_assets(scope) if job == "compare" else ())]
    definitions = dg.Definitions(assets, jobs=[dg.define_asset_job(job)], resources={RUN: run})
    with dg.DagsterInstance.get() as instance:
        result = definitions.resolve_job_def(job).execute_in_process(
            _QUIET, instance, partition_key=run.inputs.partition.key, raise_on_error=False
        )
        return result.success


def record(run: Run) -> None:
    """Show a verdict that no asset gave, in the instance at DAGSTER_HOME.

    That takes a run, because Dagster stores only one evaluation without a run for each partition.
    """
    inputs, diff = run.inputs, run.diff
    assert diff and diff.dataset and diff.candidate
    scope, partition = Scope(inputs.root, inputs.data), Partition(diff.dataset, diff.candidate)
    more = {
        "next": advice.after_comparison(scope, diff, partition, inputs.project if inputs.is_open else None)
    }

    @dg.op
    def verdict(context: dg.OpExecutionContext) -> None:
        ShownVerdict(scope, context.instance, partition, context.run).replace(diff, run.reports, more)

    with dg.DagsterInstance.get() as instance:
        job = dg.GraphDefinition("record_verdict", node_defs=[verdict]).to_job()
        job.execute_in_process(run_config=_QUIET, instance=instance)
