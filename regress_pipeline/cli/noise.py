"""`regress noise`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from regress_pipeline.cli.golden import built_golden
from regress_pipeline.cli.options import DatasetOption, JsonOption
from regress_pipeline.cli.output import console


def noise(
    model: Annotated[str | None, typer.Argument(help="A key under `models`. Default: the baseline.")] = None,
    dataset: DatasetOption = None,
    samples: Annotated[int, typer.Option(min=2, help="Samples of each case.")] = 6,
    refresh: Annotated[bool, typer.Option("--refresh", help="Buy them again.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run a model against itself, to see its flaky cases and how often a fixed threshold would cry wolf."""
    from regress_pipeline.cli.progress import metered
    from regress_pipeline.cli.views.noise import show_noise
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.replay.baseline import promoted_baseline
    from regress_pipeline.workflows.noise import measure_noise

    project = load_project(project_root())
    if model is None and (record := promoted_baseline(project, project.dataset(dataset))):
        model = record.header.model if record.header.model in project.config.models else None
    partition = project.partition(dataset, model or project.config.baseline)
    golden = built_golden(project, partition.dataset)
    with metered(project.config.max_cost_usd) as budget, redirect_stdout(sys.stderr):
        found = measure_noise(project, partition, golden, budget, samples, refresh=refresh)
    if as_json:
        print(found.model_dump_json(indent=1))
    else:
        show_noise(console(), found)
