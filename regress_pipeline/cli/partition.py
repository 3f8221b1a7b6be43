"""`regress partition`."""

from regress_pipeline.cli.options import DatasetOption, ModelArgument


def partition(model: ModelArgument = None, dataset: DatasetOption = None) -> None:
    """Print the comparison's Dagster partition, DATASET|MODEL, for `dagster asset materialize`."""
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.config.project import project_root

    print(load_project(project_root()).partition(dataset, model).key)
