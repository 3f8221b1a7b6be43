"""The stage that buys the further samples which the gate asks for, and checks them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from regress_pipeline.checks.results import Checker, Results, current_results
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.gate.assessment import Draw, assess, gating_errors
from regress_pipeline.gate.rules import require_known_names
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.meter import Meter
from regress_pipeline.replay.outputs import models_of
from regress_pipeline.replay.reply import COLUMNS
from regress_pipeline.replay.roster import Roster
from regress_pipeline.replay.runner import Ask, replay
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


def asks_for(project: Project, partition: Partition, golden: GoldenSet, draws: Sequence[Draw]) -> list[Ask]:
    models, cases = models_of(project, partition), {case.id: case for case in golden.cases}
    return [Ask(side, models[side], cases[case], sample) for case, side, sample in draws]


def make_confirmations(
    project: Project, partition: Partition, golden: GoldenSet, meter: Meter
) -> Confirmations:
    results = current_results(project, partition, golden)
    require_known_names(project.config, golden.cases)
    roster, live = Roster(project, golden.cases, meter), results.outputs.live
    check = Checker(project, golden, live, meter)
    replies, checked = [read_table(*results.outputs.paths.values())], [read_table(results.path)]
    notes: list[str] = []
    while missing := assess(project.config, golden.cases, live, stacked(replies), stacked(checked)).missing:
        rows, said = replay(roster, asks_for(project, partition, golden, missing))
        notes += said
        replies.append(build_table(rows, COLUMNS))
        checked.append(check(replies[-1]))
        if any(row["error"] for row in rows) or gating_errors(checked[-1]):
            break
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
