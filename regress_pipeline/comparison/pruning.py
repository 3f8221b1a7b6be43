"""Finding the old runs, and the stored replies that no other run has read."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from regress_pipeline.comparison.history import kept_runs, keys_read_by, remove_runs
from regress_pipeline.comparison.vendor_ids import with_model
from regress_pipeline.config.project import Project
from regress_pipeline.grouping import grouped
from regress_pipeline.model.run import RunRecord
from regress_pipeline.replay.client.store import ReplyStore


class Pruning(Struct):
    project: Project
    runs: list[RunRecord]
    keys: list[str]
    answered_by: Counter[str]
    cost_usd: float = 0

    def carry_out(self) -> None:
        """The replies go first, as only the runs know of them."""
        store = ReplyStore(self.project.store_folder())
        for key in self.keys:
            store.remove(key)
        remove_runs(self.project.data, self.runs)


def plan_pruning(project: Project, keep: int) -> Pruning:
    """A reply that no run lists stays, as nothing says that it is no longer read."""
    by_series = grouped((run.series, run) for run in kept_runs(project.data))
    old = [run for runs in by_series.values() for run in runs[keep:]]
    needed = [run for runs in by_series.values() for run in (*runs[:keep], *_in_use(project, runs))]
    pruning, store = Pruning(project, old, [], Counter()), ReplyStore(project.store_folder())
    for key in sorted(keys_read_by(project.data, old) - keys_read_by(project.data, needed)):
        if response := store.listed(key):
            pruning.keys.append(key)
            pruning.answered_by[response.model or "an unnamed model"] += 1
            pruning.cost_usd += response.paid_usd or response.cost_usd or 0
    return pruning


def _in_use(project: Project, series: Sequence[RunRecord]) -> Iterator[RunRecord]:
    """The runs whose replies the next of a series would read: the newest that ended well, and any since."""
    config = project.config
    for run in series:
        is_named = run.refresh or run.candidate in (None, *with_model(project, run.candidate).config.models)
        if is_named and run.dataset in config.datasets:
            yield run
        if run.verdict not in ("error", "inconclusive"):
            return
