"""What the assets are given: the project, and whoever watches the run."""

from pathlib import Path

import dagster as dg

from regress_pipeline.checks.suite import route_checks
from regress_pipeline.config.project import Project, load_project
from regress_pipeline.gate.diff import Diff
from regress_pipeline.progress import Progress
from regress_pipeline.replay.meter import Meter


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The project's folder, and settings that override its regress.yaml for one run."""

    root: str
    report_only: bool = False
    refresh: bool = False

    def load(self) -> Project:
        """Read anew for each asset, so that an edit takes effect without reloading the code location."""
        project = load_project(Path(self.root))
        route_checks(project)
        return project.with_gate(report_only=True) if self.report_only else project


class Watcher:
    """Follows one run. It takes the outcome in memory, since another run may replace the files."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.progress = progress
        self.meter = Meter()
        self.diff: Diff | None = None
