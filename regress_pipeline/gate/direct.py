"""A whole comparison in memory, for those that must not stand as a partition's verdict."""

from regress_pipeline.checks.results import Checker
from regress_pipeline.config.project import Project
from regress_pipeline.gate.compare import diff_of
from regress_pipeline.gate.confirmations import Samples, confirm
from regress_pipeline.gate.diff import Diff
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.meter import Meter
from regress_pipeline.replay.outputs import Sides, first_asks, first_notes
from regress_pipeline.replay.reply import COLUMNS
from regress_pipeline.replay.roster import Roster
from regress_pipeline.replay.runner import replay
from regress_pipeline.storage.tables import build_table


def compare_directly(project: Project, golden: GoldenSet, model: str, meter: Meter) -> Diff:
    """It writes to the reply store alone."""
    return compare_roster(project, golden, Roster(project, golden, meter), model)


def compare_roster(project: Project, golden: GoldenSet, roster: Roster, model: str) -> Diff:
    sides = Sides.of(roster, model)
    check = Checker(project, golden, sides.live, roster.meter)
    rows, notes = replay(roster, first_asks(project, golden, roster, sides))
    replies = build_table(rows, COLUMNS)
    samples = Samples([replies], [check(replies)], first_notes(project, roster, sides, rows) + notes)
    confirm(project, golden, roster, sides, check, samples)
    samples.notes += check.notes + check.panel.notes
    return diff_of(project.config, golden, sides, samples)
