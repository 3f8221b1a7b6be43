"""`regress audit`."""

import os
from typing import Annotated

import typer

from regress_pipeline.cli.options import DatasetOption, JsonOption
from regress_pipeline.cli.output import console
from regress_pipeline.cli.running import opened


def audit(
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
    judges: Annotated[
        bool, typer.Option("--judges", help="Ask the judges about what the rest miss. This costs money.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most mutations of one kind on one route.")] = 2000,
) -> None:
    """Damage the baseline's replies as upgrades do, and see how many the checks catch. Calls no model."""
    from regress_pipeline.workflows.audit.report import show
    from regress_pipeline.workflows.audit.run import run_audit

    with opened(dataset) as engine:
        engine.build_golden()
        found = run_audit(engine, engine.judges if judges else None, limit)
        if os.environ.get("DAGSTER_HOME"):
            from regress_pipeline.orchestration.audit import record

            engine.default_to_baseline()
            record(engine.partition, found)
    if as_json:
        print(found.model_dump_json(indent=1))
    else:
        show(console(), found)
