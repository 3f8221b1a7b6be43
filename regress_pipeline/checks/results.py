"""The stage that checks every reply."""

from dataclasses import dataclass
from pathlib import Path

from regress_pipeline.checks.completed import with_completed
from regress_pipeline.checks.engine import evaluate
from regress_pipeline.checks.suite import build_suite
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.outputs import Outputs, current_outputs
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.files import file_hash
from regress_pipeline.storage.tables import Stamp, read_table, require_current, write_table


@dataclass(frozen=True)
class Results:
    path: Path
    outputs: Outputs
    notes: list[str]


def make_results(project: Project, partition: Partition, golden: GoldenSet) -> Results:
    outputs = current_outputs(project, partition, golden)
    suite = build_suite(project, golden)
    stamp = Stamp(_inputs(project, outputs), suite.notes)
    path = project.run_file(partition, "check_results")
    assignments = with_completed(suite.assignments, outputs.live["baseline"] | outputs.live["candidate"])
    write_table(path, evaluate(assignments, read_table(*outputs.paths.values())), stamp)
    return Results(path, outputs, suite.notes)


def current_results(project: Project, partition: Partition, golden: GoldenSet) -> Results:
    """The stored results, if they and everything before them are current."""
    outputs = current_outputs(project, partition, golden)
    path = project.run_file(partition, "check_results")
    return Results(path, outputs, list(require_current(path, _inputs(project, outputs)).notes))


def _inputs(project: Project, outputs: Outputs) -> str:
    checks = {name: route.checks for name, route in project.config.routes.items()}
    return jsontext.digest([checks, [file_hash(path) for path in outputs.paths.values()]])
