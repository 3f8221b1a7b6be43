"""`regress compare`."""

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regress_pipeline.cli import options
from regress_pipeline.cli.gating import finish, open_partition
from regress_pipeline.cli.only_failing import compare_failing
from regress_pipeline.errors import RegressError, describe

if TYPE_CHECKING:
    from regress_pipeline.config.project import Partition
    from regress_pipeline.model.diff import Diff


def compare(
    model: options.ModelArgument = None,
    dataset: options.DatasetOption = None,
    as_json: options.JsonOption = False,
    report_only: options.ReportOnlyOption = False,
    refresh: options.RefreshOption = False,
    max_drop: options.MaxDropOption = None,
    min_ratio: options.MinRatioOption = None,
    samples: options.SamplesOption = None,
    only_failing: Annotated[
        bool, typer.Option("--only-failing", help="Replay just the last run's regressions. Gives no verdict.")
    ] = False,
) -> None:
    """Compare a model with the baseline. Exits 0 for pass, 1 for fail, 2 for error, 3 for inconclusive."""
    if only_failing:
        if refresh or max_drop is not None or min_ratio is not None:
            raise RegressError(
                "--refresh, --max-drop and --min-ratio need a full run. Remove --only-failing."
            )
        compare_failing(model, dataset, samples, as_json=as_json, report_only=report_only)

    from regress_pipeline.config.project import project_root
    from regress_pipeline.model.diff import Diff

    root, partition = project_root(), None
    policy = {"report_only": report_only, "max_drop": max_drop, "min_ratio": min_ratio, "samples": samples}
    try:
        with ExitStack() as held, redirect_stdout(sys.stderr):  # Whatever else prints must not spoil --json.
            partition = open_partition(root, dataset, model, held)
            diff = _run(root, partition, refresh=refresh, **policy)
    except Exception as error:
        diff = Diff.broken(describe(error), partition)
    finish(root, partition, diff, as_json)


def _run(root: Path, partition: "Partition", **settings: Any) -> "Diff":
    from regress_pipeline.cli.progress import metered
    from regress_pipeline.orchestration.launch import launch
    from regress_pipeline.orchestration.resources import ProjectResource, Watcher

    with metered() as budget:
        watcher = Watcher(budget)
        launch("compare", ProjectResource(root=str(root), **settings), partition, watcher)
    if watcher.diff is None:
        raise RegressError("The run was stopped before it had a verdict. Run it again.")
    return watcher.diff
