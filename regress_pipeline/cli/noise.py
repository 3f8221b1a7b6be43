"""`regress noise`."""

from typing import Annotated

import typer

from regress_pipeline.cli.options import DatasetOption, JsonOption
from regress_pipeline.cli.output import console
from regress_pipeline.cli.running import opened


def noise(
    model: Annotated[str | None, typer.Argument(help="A key under `models`. Default: the baseline.")] = None,
    dataset: DatasetOption = None,
    samples: Annotated[int, typer.Option(min=2, help="Samples of each case.")] = 6,
    refresh: Annotated[bool, typer.Option("--refresh", help="Buy them again.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run a model against itself, to see its flaky cases and how often a fixed threshold would cry wolf."""
    from regress_pipeline.cli.views.noise import show_noise
    from regress_pipeline.eventloop import run_sync
    from regress_pipeline.workflows.noise import measure_noise

    with opened(dataset, refresh=refresh) as engine:
        found = run_sync(measure_noise(engine, model, samples))
    if as_json:
        print(found.model_dump_json(indent=1))
    else:
        show_noise(console(), found)
