"""Runs a job in this process, for the `regress` command."""

import os

import dagster as dg

from regress_pipeline.comparison.engine import Engine
from regress_pipeline.orchestration.build import build_definitions
from regress_pipeline.orchestration.partitions import partition_key

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(job: str, engine: Engine) -> bool:
    """Whether the run succeeded. With DAGSTER_HOME set, it is recorded there and shows in the UI."""
    definition = build_definitions(engine.root, engine).resolve_job_def(job)
    with (
        dg.DagsterInstance.get()
        if os.environ.get("DAGSTER_HOME")
        else dg.DagsterInstance.ephemeral() as instance
    ):
        return definition.execute_in_process(
            run_config=_QUIET,
            instance=instance,
            partition_key=partition_key(engine.partition),
            raise_on_error=False,
        ).success
