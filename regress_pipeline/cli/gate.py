"""`regress gate`."""

from contextlib import ExitStack

from regress_pipeline.cli import options
from regress_pipeline.cli.gating import finish, open_partition
from regress_pipeline.errors import describe


def gate(
    model: options.ModelArgument = None,
    dataset: options.DatasetOption = None,
    as_json: options.JsonOption = False,
    report_only: options.ReportOnlyOption = False,
    max_drop: options.MaxDropOption = None,
    min_ratio: options.MinRatioOption = None,
    samples: options.SamplesOption = None,
) -> None:
    """Decide again from stored results, after a policy change. Calls no model; exits as compare does."""
    from regress_pipeline.comparison.project import open_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.datasets.versions.golden_set import load_golden
    from regress_pipeline.gate.compare import make_diff
    from regress_pipeline.model.diff import Diff
    from regress_pipeline.report.files import publish

    root, partition = project_root(), None
    with ExitStack() as held:
        try:
            partition = open_partition(root, dataset, model, held)
            project = open_project(root).with_gate(
                report_only=report_only or None, max_drop=max_drop, min_ratio=min_ratio, samples=samples
            )
            diff = make_diff(project, partition, load_golden(project, partition.dataset))
        except Exception as error:
            diff = Diff.broken(describe(error), partition)
        if partition:
            publish(root, partition, diff)
    finish(root, partition, diff, as_json)
