"""`regress rank`."""

from regress_pipeline.cli.options import DatasetOption, JsonOption
from regress_pipeline.cli.output import console


def rank(dataset: DatasetOption = None, as_json: JsonOption = False) -> None:
    """Set the compared models side by side on verdict, quality, latency and cost. Calls no model."""
    from regress_pipeline.cli.views.triage import show_ranking
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.workflows.rank import rank_models

    project = load_project(project_root())
    ranking = rank_models(project, project.dataset(dataset))
    if as_json:
        print(ranking.model_dump_json(indent=1))
    else:
        show_ranking(console(), ranking)
