"""`regress plan`."""

from regress_pipeline.cli.options import (
    DatasetOption,
    JsonOption,
    ModelArgument,
    RefreshOption,
    SamplesOption,
)
from regress_pipeline.cli.output import console
from regress_pipeline.cli.running import opened


def plan(
    model: ModelArgument = None,
    dataset: DatasetOption = None,
    refresh: RefreshOption = False,
    samples: SamplesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how many replies a comparison would buy, and about what they would cost. Calls no model."""
    from regress_pipeline.cli.views.plan import show_plan
    from regress_pipeline.eventloop import run_sync
    from regress_pipeline.workflows.plan import make_plan

    with opened(dataset, model, refresh=refresh, gate={"samples": samples}) as engine:
        engine.build_golden()
        found = run_sync(make_plan(engine))
    if as_json:
        print(found.model_dump_json(indent=1))
    else:
        show_plan(console(), found)
