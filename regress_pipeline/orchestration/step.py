"""What every asset does around its work: open the project, and turn a fault into an `error` verdict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import dagster as dg

from regress_pipeline.checks.suite import build_suite
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet, load_golden
from regress_pipeline.errors import RegressError, describe
from regress_pipeline.gate.rules import require_known_names
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration.partitions import run_partition
from regress_pipeline.orchestration.resources import ProjectResource, Watcher
from regress_pipeline.progress import PeriodicLines
from regress_pipeline.replay.client.sharing import Ledger
from regress_pipeline.report.files import publish, withdraw

RESOURCES = {"project", "watcher"}

_NO_COMPARISON = set(
    map(dg.AssetKey, ("production_logs", "scrubbed_logs", "golden_set", "baseline_drift", "suite_audit"))
)


@dataclass
class Step:
    settings: ProjectResource
    watcher: Watcher
    _partition: Partition | None
    _owns_verdict: bool
    _run_id: str
    _baseline: str | None = None

    @cached_property
    def project(self) -> Project:
        project = self.settings.load()
        self._baseline = project.config.baseline
        return project

    @property
    def version(self) -> str | None:
        return self._partition.dataset if self._partition else None

    @property
    def partition(self) -> Partition:
        if self._partition is None:
            raise RegressError("This asset needs a partition. Add --partition 'DATASET|MODEL'.")
        return self.project.partition(self._partition.dataset, self._partition.model)

    @property
    def golden(self) -> GoldenSet:
        if self.watcher.golden is None or self.watcher.golden[0] != self._run_id:
            return self.keep(load_golden(self.project, self.partition.dataset))
        return self.watcher.golden[1]

    def keep(self, golden: GoldenSet) -> GoldenSet:
        self.watcher.golden = self._run_id, golden
        return golden

    def require_sound_suite(self) -> None:
        """A suite that could prove nothing is refused before we pay."""
        build_suite(self.project, self.golden)
        require_known_names(self.project.config, self.golden.cases)

    def withdraw_verdict(self) -> None:
        if self._partition and self._owns_verdict:
            withdraw(Path(self.settings.root), self._partition.dataset, self._partition.model)

    def fail(self, message: str) -> None:
        """Make the run's verdict `error`."""
        self.watcher.diff = Diff.broken(message, self._partition, self._baseline)
        if self._partition and self._owns_verdict:
            with suppress(RegressError):  # The disk may be the fault, and the first message says so.
                publish(Path(self.settings.root), self._partition, self.watcher.diff)


@contextmanager
def step(
    context: dg.AssetExecutionContext, withdraw_instead: Callable[[], None] | None = None
) -> Iterator[Step]:
    """An asset with reports of its own gives `withdraw_instead`, and leaves the partition's verdict alone."""
    selected = context.job_def.asset_layer.selected_asset_keys
    compares = withdraw_instead is None and not selected <= _NO_COMPARISON
    run = Step(
        context.resources.project,
        context.resources.watcher,
        run_partition(context),
        compares,
        context.run.run_id,
    )
    budget = run.watcher.budget
    try:
        (withdraw_instead or run.withdraw_verdict)()
        budget.cap = run.project.config.max_cost_usd
        if run.watcher.on_workers:
            budget.run = context.run.run_id
            budget.ledger = Ledger(run.project.work_folder() / "spending" / budget.run)
        if not run.watcher.shows_progress:
            budget.progress = PeriodicLines(context.log.info)
        yield run
        return
    except Exception as error:
        message = describe(error)
    finally:
        budget.progress.close()
    run.fail(message)
    # Raised out here so that Dagster does not store the original exception, which may hold log text.
    raise dg.Failure(message, allow_retries=False) from None
