"""A project as a code location of its own."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import dagster as dg

from regress_pipeline.config.project import data_folder
from regress_pipeline.errors import RegressError
from regress_pipeline.orchestration.component import RegressComponent

BROKER_VARIABLE = "REGRESS_BROKER"


def build_definitions(root: Path) -> dg.Definitions:
    """They bring their executor only where Dagster loads them as they are: a merge leaves it behind."""
    on_workers = bool(os.environ.get(BROKER_VARIABLE, "").strip())
    own = RegressComponent(project=root, data_dir=data_folder(root), sharded=on_workers).build_defs()

    @cache
    def repository() -> dg.RepositoryDefinition:
        # The stages run in a line, and a process for each would import Dagster again.
        executor = _celery() if on_workers else dg.in_process_executor
        return dg.Definitions.merge(own, dg.Definitions(executor=executor)).get_repository_def()

    class Standalone(dg.Definitions):
        def get_repository_def(self) -> dg.RepositoryDefinition:
            return repository()

    return Standalone(own.assets, own.schedules, own.sensors, own.jobs, own.resources)


def _celery() -> dg.ExecutorDefinition:
    if not os.environ[BROKER_VARIABLE].startswith(("redis://", "rediss://")):
        raise RegressError(
            f"{BROKER_VARIABLE} should be a Redis URL. Set it to one like redis://HOST:6379/0."
        )
    if find_spec("dagster_celery") is None:
        raise RegressError("Workers need an extra. Install regress-pipeline again, with `[workers]`.")
    from dagster_celery import celery_executor

    # By the variable's name: the URL may hold a password, and Dagster stores a job's configuration.
    return celery_executor.configured({key: {"env": BROKER_VARIABLE} for key in ("broker", "backend")})
