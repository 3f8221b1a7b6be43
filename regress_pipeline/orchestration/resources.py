"""What the assets are given: the project's settings, and a run that is made from them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.config.project import data_folder
from regress_pipeline.model.run import RunKind
from regress_pipeline.orchestration.scope import PROJECT, RUN, Scope
from regress_pipeline.progress import PeriodicLines

Context = dg.AssetExecutionContext | dg.OpExecutionContext | dg.InitResourceContext


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The project's folders, and settings that override its regress.yaml for one run."""

    root: str
    data_dir: str | None = None
    report_only: bool = False
    refresh: bool = False
    batch: bool | None = None
    wait: bool = True
    max_drop: float | None = None
    min_ratio: float | None = None
    samples: str | None = None


def resources(scope: Scope) -> dict[str, Any]:
    @dg.resource(required_resource_keys={scope.name(PROJECT)})
    def run(context: dg.InitResourceContext) -> Iterator[Run]:
        """One for each process of a run, so an edit takes effect without reloading the code location."""
        assert context.run
        with new_run(scope, context, *scope.names_in(context.run)) as own:
            yield own

    # Relative where it can be, so that it moves with a `root` that is set for one run.
    data = scope.data.relative_to(scope.root) if scope.data.is_relative_to(scope.root) else scope.data
    return {
        scope.name(PROJECT): ProjectResource(root=str(scope.root), data_dir=str(data)),
        scope.name(RUN): run,
    }


def new_run(
    scope: Scope, context: Context, *names: str | None, kind: RunKind = "compare", drift: bool = False
) -> Run:
    """With the project's settings. `names` are a dataset version and a model."""
    given: ProjectResource = getattr(context.resources, scope.name(PROJECT))
    gate = {"max_drop": given.max_drop, "min_ratio": given.min_ratio, "samples": given.samples}
    gate |= {"report_only": given.report_only or None}
    root, progress = Path(given.root), PeriodicLines(dg.get_dagster_logger().info)
    inputs = Inputs(root, *names, data=data_folder(root, given.data_dir), gate=gate, progress=progress)
    return Run(inputs, kind, refresh=given.refresh, drift=drift, batch=given.batch, wait=given.wait)
