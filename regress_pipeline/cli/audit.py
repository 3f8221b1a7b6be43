"""`regress audit`."""

import os
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from regress_pipeline.cli.golden import built_golden
from regress_pipeline.cli.options import DatasetOption, JsonOption
from regress_pipeline.cli.output import console


def audit(
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
    judges: Annotated[
        bool, typer.Option("--judges", help="Ask the judges about what the rest miss. This costs money.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most mutations of one kind on one route.")] = 2000,
) -> None:
    """Damage the baseline's replies as upgrades do, and see how many the checks catch. Calls no model."""
    from regress_pipeline.cli.progress import metered
    from regress_pipeline.comparison.project import open_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.workflows.audit.report import show
    from regress_pipeline.workflows.audit.run import run_audit

    project = open_project(project_root())
    with redirect_stdout(sys.stderr):  # Whatever else prints must not spoil --json.
        golden = built_golden(project, project.dataset(dataset))
        with metered(project.config.max_cost_usd) as budget:
            found = run_audit(project, golden, budget if judges else None, limit)
        if os.environ.get("DAGSTER_HOME"):
            from regress_pipeline.orchestration.audit import record

            model = project.config.candidate or project.config.baseline
            record(project.partition(golden.version, model), found)
    if as_json:
        print(found.model_dump_json(indent=1))
    else:
        show(console(), found)
