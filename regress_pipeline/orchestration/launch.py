"""How the `regress` command uses Dagster: it runs a job in this process, or records a verdict."""

import os
from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.run import Run
from regress_pipeline.config.project import Partition
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration import advice, gate
from regress_pipeline.orchestration.build import build_definitions
from regress_pipeline.orchestration.partitions import partition_key

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(job: str, run: Run) -> bool:
    """Whether the run succeeded. With DAGSTER_HOME set, it is recorded there and shows in the UI."""
    definition = build_definitions(run.inputs.root, run).resolve_job_def(job)
    with (
        dg.DagsterInstance.get()
        if os.environ.get("DAGSTER_HOME")
        else dg.DagsterInstance.ephemeral() as instance
    ):
        return definition.execute_in_process(
            run_config=_QUIET,
            instance=instance,
            partition_key=partition_key(run.inputs.partition),
            raise_on_error=False,
        ).success


def record(diff: Diff, folder: Path) -> None:
    """Show a verdict that no asset gave, in the instance at DAGSTER_HOME.

    That takes a run, because Dagster stores only one evaluation without a run for each partition.
    """
    assert diff.dataset and diff.candidate
    partition = Partition(diff.dataset, diff.candidate)
    more = {"next": advice.after_comparison(diff, partition)}

    @dg.op
    def verdict(context: dg.OpExecutionContext) -> None:
        for event in gate.decided(context.instance, partition, diff, folder, more):
            context.log_event(event)  # type: ignore[arg-type]  # It takes evaluations too.

    with dg.DagsterInstance.get() as instance:
        job = dg.GraphDefinition("record_verdict", node_defs=[verdict]).to_job()
        job.execute_in_process(run_config=_QUIET, instance=instance)
