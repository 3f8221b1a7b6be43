"""`regress plan`."""

from regress_pipeline.cli.golden import built_golden
from regress_pipeline.cli.options import (
    DatasetOption,
    JsonOption,
    ModelArgument,
    RefreshOption,
    SamplesOption,
)
from regress_pipeline.cli.output import console


def plan(
    model: ModelArgument = None,
    dataset: DatasetOption = None,
    refresh: RefreshOption = False,
    samples: SamplesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how many replies a comparison would buy, and about what they would cost. Calls no model."""
    from regress_pipeline.cli.views.plan import show_plan
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.workflows.plan import make_plan

    project = load_project(project_root()).with_gate(samples=samples)
    partition = project.partition(dataset, model)
    found = make_plan(project, partition, built_golden(project, partition.dataset), refresh=refresh)
    if as_json:
        print(found.model_dump_json(indent=1))
    else:
        show_plan(console(), found)
