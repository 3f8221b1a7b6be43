"""The stage that takes the further samples which the gate asks for. Recorded replies have none to give."""

from dataclasses import dataclass
from pathlib import Path

from regress_pipeline.checks.results import Results, current_results
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.storage.files import file_hash
from regress_pipeline.storage.tables import Stamp, read_table, require_current, write_table


@dataclass(frozen=True)
class Confirmations:
    path: Path
    results: Results


def make_confirmations(project: Project, partition: Partition, golden: GoldenSet) -> Confirmations:
    results = current_results(project, partition, golden)
    path = project.run_file(partition, "confirmations")
    write_table(path, read_table(results.path).schema.empty_table(), Stamp(file_hash(results.path)))
    return Confirmations(path, results)


def current_confirmations(project: Project, partition: Partition, golden: GoldenSet) -> Confirmations:
    results = current_results(project, partition, golden)
    path = project.run_file(partition, "confirmations")
    require_current(path, file_hash(results.path))
    return Confirmations(path, results)
