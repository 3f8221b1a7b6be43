"""What the assets are given: the project, and whoever watches the run."""

from pathlib import Path

import dagster as dg

from regress_pipeline.comparison.project import open_project
from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.model.diff import Diff
from regress_pipeline.replay.client.budget import Budget


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The project's folder, and settings that override its regress.yaml for one run."""

    root: str
    report_only: bool = False
    refresh: bool = False
    max_drop: float | None = None
    min_ratio: float | None = None
    samples: str | None = None

    def load(self) -> Project:
        """Read anew for each asset, so that an edit takes effect without reloading the code location."""
        return open_project(Path(self.root)).with_gate(
            report_only=self.report_only or None,
            max_drop=self.max_drop,
            min_ratio=self.min_ratio,
            samples=self.samples,
        )


class Watcher:
    """Follows one run. It takes the outcome in memory, since another run may replace the files."""

    def __init__(self, budget: Budget | None = None, *, on_workers: bool = False) -> None:
        self.on_workers = on_workers
        self.shows_progress = budget is not None
        self.budget = budget or Budget()
        self.diff: Diff | None = None
        self.golden: tuple[str, GoldenSet] | None = None
        """With the id of the run that read it, so that the run's later steps need not read it again."""
