"""What the assets are given: the project's settings, and a run that is made from them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypedDict

import dagster as dg

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.config.project import data_folder
from regress_pipeline.model.run import RunKind
from regress_pipeline.orchestration.scope import Scope
from regress_pipeline.progress import PeriodicLines

PROJECT, RUN = "project", "regress_run"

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

    def inputs(self, dataset: str | None = None, model: str | None = None) -> Inputs:
        gate = {"max_drop": self.max_drop, "min_ratio": self.min_ratio, "samples": self.samples}
        root, progress = Path(self.root), PeriodicLines(dg.get_dagster_logger().info)
        gate |= {"report_only": self.report_only or None}
        return Inputs(
            root, dataset, model, data=data_folder(root, self.data_dir), gate=gate, progress=progress
        )

    def run(self, inputs: Inputs, kind: RunKind = "compare", *, drift: bool = False) -> Run:
        return Run(inputs, kind, refresh=self.refresh, drift=drift, batch=self.batch, wait=self.wait)


def resources(scope: Scope) -> dict[str, Any]:
    @dg.resource(**needing(scope, PROJECT))
    def run(context: dg.InitResourceContext) -> Iterator[Run]:
        """One for each process of a run, so an edit takes effect without reloading the code location."""
        assert context.run
        project = project_in(scope, context)
        with project.run(project.inputs(*scope.names_in(context.run))) as own:
            yield own

    # Relative where it can be, so that it moves with a `root` that is set for one run.
    data = scope.data.relative_to(scope.root) if scope.data.is_relative_to(scope.root) else scope.data
    return {
        scope.name(PROJECT): ProjectResource(root=str(scope.root), data_dir=str(data)),
        scope.name(RUN): run,
    }


class _Needs(TypedDict):
    required_resource_keys: set[str]


def needing(scope: Scope, resource: str) -> _Needs:
    """Not as a parameter of the function, whose name could not vary with the scope."""
    return {"required_resource_keys": {scope.name(resource)}}


def project_in(scope: Scope, context: Context) -> ProjectResource:
    project: ProjectResource = getattr(context.resources, scope.name(PROJECT))
    return project


def run_in(scope: Scope, context: Context) -> Run:
    run: Run = getattr(context.resources, scope.name(RUN))
    return run
