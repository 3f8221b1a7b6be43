"""The stage that checks every reply."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from regress_pipeline.checks.catalog import dependencies
from regress_pipeline.checks.completed import with_completed
from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.forecast import judged_only
from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.parser import route_parsers
from regress_pipeline.checks.suite import build_suite
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.formats import jsontext
from regress_pipeline.model.reply import Side
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.outputs import Outputs, current_outputs
from regress_pipeline.storage.files import file_hash
from regress_pipeline.storage.tables import Stamp, read_table, require_current, write_table

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Results:
    path: Path
    outputs: Outputs
    notes: list[str]


class Checker:
    """Runs a dataset's suite, with `completed` on its live routes, over any table of its replies."""

    def __init__(
        self, project: Project, golden: GoldenSet, live: dict[Side, set[str]], budget: Budget | None
    ) -> None:
        """Without a meter, judges' verdicts come from the store alone."""
        suite = build_suite(project, golden)
        self.notes = suite.notes
        self.panel = Judges(project, budget)
        self.judged = list(judged_only(suite.assignments))
        self.assignments = with_completed(suite.assignments, live["baseline"] | live["candidate"])

    def __call__(self, replies: "pa.Table") -> "pa.Table":
        cases = set(replies["case_id"].to_pylist())
        return asyncio.run(evaluate([a for a in self.assignments if a.case.id in cases], replies, self.panel))


def make_results(project: Project, partition: Partition, golden: GoldenSet, budget: Budget) -> Results:
    outputs = current_outputs(project, partition, golden)
    check = Checker(project, golden, outputs.live, budget)
    inputs = _inputs(project, golden, outputs)
    table = check(read_table(*outputs.paths.values()))
    notes = check.notes + check.panel.notes
    path = project.run_file(partition, "check_results")
    write_table(path, table, Stamp(inputs, notes))
    return Results(path, outputs, notes)


def current_results(project: Project, partition: Partition, golden: GoldenSet) -> Results:
    """The stored results, if they and everything before them are current."""
    outputs = current_outputs(project, partition, golden)
    path = project.run_file(partition, "check_results")
    return Results(path, outputs, list(require_current(path, _inputs(project, golden, outputs)).notes))


def _inputs(project: Project, golden: GoldenSet, outputs: Outputs) -> str:
    """Without the checks' thresholds, which `regress gate` can change on stored results."""
    checks = {
        name: [{key: value for key, value in entry.items() if key != "gate"} for entry in route.checks]
        for name, route in project.config.routes.items()
        if route.checks
    }
    lists = [*checks.values(), *(case.checks for case in golden.cases)]
    entries = {repr(entry): entry for listed in lists for entry in listed}
    beside = sorted({jsontext.digest(found) for found in dependencies(entries.values(), project)})
    beside += [jsontext.digest([route, p.name, p.version]) for route, p in route_parsers(project).items()]
    return jsontext.digest([checks, beside, [file_hash(path) for path in outputs.paths.values()]])
