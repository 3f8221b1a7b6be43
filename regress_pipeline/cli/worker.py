"""`regress worker`."""

from typing import Annotated

import typer


def worker(
    steps: Annotated[int, typer.Option(min=1, help="Steps to run at once, one core each.")] = 1,
) -> None:
    """Take steps of Dagster runs from the Redis server in REGRESS_BROKER, until stopped."""
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.orchestration.workers.worker import serve

    load_project(project_root())  # In the wrong folder, it would take steps and fail each one.
    serve(steps)
