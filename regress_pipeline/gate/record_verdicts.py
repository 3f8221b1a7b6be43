"""Has a new baseline of record judged once, for every clone."""

from regress_pipeline.checks.engine import evaluate
from regress_pipeline.checks.judging.forecast import judged_only
from regress_pipeline.checks.judging.kinds import AskedCheck
from regress_pipeline.checks.judging.on_record import write_verdicts
from regress_pipeline.checks.judging.panel import Panel
from regress_pipeline.checks.suite import build_suite
from regress_pipeline.checks.types.pairwise import Pairwise
from regress_pipeline.config.project import Project
from regress_pipeline.errors import plural
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.meter import Meter
from regress_pipeline.replay.reply import COLUMNS
from regress_pipeline.replay.roster import Roster
from regress_pipeline.replay.runner import Ask, look_up
from regress_pipeline.storage.tables import build_table


def judge_record(project: Project, golden: GoldenSet, meter: Meter) -> list[str]:
    """Only first samples, which every comparison reads: few of the others are ever looked at. Gives notes."""
    judged = judged_only(build_suite(project, golden).assignments)
    asked = [a for a in judged if isinstance(a.check, AskedCheck) and not isinstance(a.check, Pairwise)]
    if not asked:
        return []
    roster, panel = Roster(project, golden), Panel(project, meter)
    rows, _ = look_up(roster, [Ask("baseline", roster.baseline, case, 0) for case in golden.cases])
    results = evaluate(asked, build_table(rows, COLUMNS), panel).to_pylist()
    notes = []
    if write_verdicts(project, golden.version, panel.heard):
        notes.append("The judges' verdicts on the record are in data/baselines/verdicts/. Commit them too.")
    if lacking := [row["reason"] for row in results if row["status"] == "errored"]:
        notes.append(
            f"The record lacks {plural(len(lacking), 'verdict')}, which comparisons will buy: {lacking[0]}"
        )
    return notes
