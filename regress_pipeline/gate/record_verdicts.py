"""Has a new baseline of record judged once, for every clone."""

import asyncio

from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.forecast import judged_only
from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.judges.kinds import AskedCheck
from regress_pipeline.checks.judges.promoted_grades import write_verdicts
from regress_pipeline.checks.suite import build_suite
from regress_pipeline.checks.types.pairwise import Pairwise
from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import plural
from regress_pipeline.model.reply import COLUMNS
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.runner import SampleRequest, look_up
from regress_pipeline.replay.sources.routing import ReplySources
from regress_pipeline.storage.tables import build_table


def judge_record(project: Project, golden: GoldenSet, budget: Budget) -> list[str]:
    """Only first samples, which every comparison reads: few of the others are ever looked at. Gives notes."""
    judged = judged_only(build_suite(project, golden).assignments)
    asked = [a for a in judged if isinstance(a.check, AskedCheck) and not isinstance(a.check, Pairwise)]
    if not asked:
        return []
    sources, panel = ReplySources(project, golden), Judges(project, budget)
    rows, _ = look_up(
        sources, [SampleRequest("baseline", sources.baseline, case, 0) for case in golden.cases]
    )
    results = asyncio.run(evaluate(asked, build_table(rows, COLUMNS), panel)).to_pylist()
    notes = []
    if write_verdicts(project, golden.version, panel.heard):
        notes.append("The judges' verdicts on the record are in data/baselines/verdicts/. Commit them too.")
    if lacking := [row["reason"] for row in results if row["status"] == "errored"]:
        notes.append(
            f"The record lacks {plural(len(lacking), 'verdict')}, which comparisons will buy: {lacking[0]}"
        )
    return notes
