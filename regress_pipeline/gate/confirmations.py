"""The stage that buys the further samples which the gate asks for, and checks them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from regress_pipeline.checks.results import Checker, Results, current_results
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.gate.assessment import Draw, assess, gating_errors
from regress_pipeline.gate.rules import require_known_names
from regress_pipeline.model.reply import COLUMNS
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.outputs import Sides
from regress_pipeline.replay.runner import SampleRequest, replay
from regress_pipeline.replay.sources.routing import ReplySources
from regress_pipeline.storage.files import file_hash
from regress_pipeline.storage.tables import (
    Stamp,
    build_table,
    read_table,
    require_current,
    stacked,
    write_table,
)

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Confirmations:
    path: Path
    replies_path: Path
    results: Results
    notes: Sequence[str]

    def every_reply(self) -> "pa.Table":
        return read_table(*self.results.outputs.paths.values(), self.replies_path)

    def every_result(self) -> "pa.Table":
        return read_table(self.results.path, self.path)


@dataclass
class Samples:
    """Replies and their check results, in the batches that they came in."""

    replies: list["pa.Table"]
    results: list["pa.Table"]
    notes: list[str]


def asks_for(sides: Sides, golden: GoldenSet, draws: Sequence[Draw]) -> list[SampleRequest]:
    cases = {case.id: case for case in golden.cases}
    return [SampleRequest(side, sides.models[side], cases[case], sample) for case, side, sample in draws]


def confirm(
    project: Project, golden: GoldenSet, sources: ReplySources, sides: Sides, check: Checker, so_far: Samples
) -> None:
    """Add batches until the gate asks for no more, or one of them breaks."""
    config, replies, results = project.config, so_far.replies, so_far.results
    while missing := assess(config, golden.cases, sides, stacked(replies), stacked(results)).missing:
        rows, said = replay(sources, asks_for(sides, golden, missing))
        so_far.notes += said
        replies.append(build_table(rows, COLUMNS))
        results.append(check(replies[-1]))
        if any(row["error"] for row in rows) or gating_errors(results[-1]):
            break


def make_confirmations(
    project: Project, partition: Partition, golden: GoldenSet, budget: Budget
) -> Confirmations:
    results = current_results(project, partition, golden)
    require_known_names(project.config, golden.cases)
    sides = results.outputs.sides
    check = Checker(project, golden, sides.live, budget)
    replies, checked = [read_table(*results.outputs.paths.values())], [read_table(results.path)]
    notes: list[str] = []
    confirm(
        project, golden, ReplySources(project, golden, budget), sides, check, Samples(replies, checked, notes)
    )
    notes += check.panel.notes
    path, replies_path = _paths(project, partition)
    write_table(replies_path, stacked([replies[0][:0], *replies[1:]]), Stamp(file_hash(results.path)))
    write_table(path, stacked([checked[0][:0], *checked[1:]]), Stamp(file_hash(replies_path), notes))
    return Confirmations(path, replies_path, results, notes)


def current_confirmations(project: Project, partition: Partition, golden: GoldenSet) -> Confirmations:
    results = current_results(project, partition, golden)
    path, replies_path = _paths(project, partition)
    require_current(replies_path, file_hash(results.path))
    return Confirmations(path, replies_path, results, require_current(path, file_hash(replies_path)).notes)


def _paths(project: Project, partition: Partition) -> tuple[Path, Path]:
    return project.run_file(partition, "confirmations"), project.run_file(partition, "confirmation_outputs")
