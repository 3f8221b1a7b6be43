"""`regress compare --only-failing`."""

import sys
from contextlib import redirect_stdout
from typing import NoReturn

import typer

from regress_pipeline.cli.output import console
from regress_pipeline.errors import describe


def compare_failing(
    model: str | None, dataset: str | None, samples: str | None, *, as_json: bool, report_only: bool
) -> NoReturn:
    from regress_pipeline.cli.progress import metered
    from regress_pipeline.cli.views.triage import show_partial
    from regress_pipeline.comparison.project import open_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.workflows.only_failing import PartialRun, replay_failing

    try:
        project = open_project(project_root()).with_gate(samples=samples)
        report_only = report_only or project.config.gate.report_only
        with metered(project.config.max_cost_usd) as budget, redirect_stdout(sys.stderr):
            run = replay_failing(project, project.partition(dataset, model), budget)
    except Exception as error:
        run = PartialRun(errors=describe(error).split("\n"))
    if as_json:
        sys.stdout.buffer.write(run.model_dump_json(indent=1).encode() + b"\n")
    if not as_json or run.errors:
        show_partial(console(stderr=as_json or run.dataset is None), run)
    raise typer.Exit(run.exit_code(report_only))
