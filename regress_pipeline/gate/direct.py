"""A whole comparison in memory, for those that must not stand as a partition's verdict."""

from regress_pipeline.checks.results import Checker
from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.gate.compare import diff_of
from regress_pipeline.gate.confirmations import Samples, confirm
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.reply import COLUMNS
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.outputs import Sides, first_asks, first_notes
from regress_pipeline.replay.runner import replay
from regress_pipeline.replay.sources.routing import ReplySources
from regress_pipeline.storage.tables import build_table


def compare_directly(project: Project, golden: GoldenSet, model: str, budget: Budget) -> Diff:
    """It writes to the reply store alone."""
    return compare_roster(project, golden, ReplySources(project, golden, budget), model)


def compare_roster(project: Project, golden: GoldenSet, sources: ReplySources, model: str) -> Diff:
    sides = Sides.of(sources, model)
    check = Checker(project, golden, sides.live, sources.budget)
    rows, notes = replay(sources, first_asks(project, golden, sources, sides))
    replies = build_table(rows, COLUMNS)
    samples = Samples([replies], [check(replies)], first_notes(project, sources, sides, rows) + notes)
    confirm(project, golden, sources, sides, check, samples)
    samples.notes += check.notes + check.panel.notes
    return diff_of(project.config, golden, sides, samples)
