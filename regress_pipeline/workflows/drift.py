"""Whether the model of record still answers as it did when it was promoted."""

from dataclasses import replace

from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import load_golden
from regress_pipeline.errors import RegressError, plural
from regress_pipeline.gate.direct import compare_roster
from regress_pipeline.gate.rules import require_known_names
from regress_pipeline.model.diff import Diff
from regress_pipeline.replay.baseline import promoted_baseline
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.sources.routing import DRIFT, ReplySources


def measure_drift(project: Project, version: str, budget: Budget) -> Diff:
    """Each refresh is a generation of its own. One that breaks is carried on by the next."""
    if promoted_baseline(project, version) is None:
        raise RegressError(
            f"{version} has no baseline of record to set a refresh against. "
            f"Run `regress promote {project.config.baseline}`, and commit data/baselines/."
        )
    golden = load_golden(project, version)
    require_known_names(project.config, golden.cases)
    on_record = ReplySources(project, golden).on_record()
    if not on_record:
        raise RegressError(f"The baseline of record holds no case of {version}. Promote the baseline on it.")
    held = replace(golden, cases=[case for case in golden.cases if case.id in on_record])
    sources = ReplySources(project, held, budget, refresh=True, purpose=DRIFT, saved=True)
    diff = compare_roster(project, held, sources, sources.baseline)
    diff.refresh = True
    if not any(diff.errors.values()):
        sources.adopt_refresh()
    if left_out := len(golden.cases) - len(held.cases):
        diff.notes.append(f"The refresh left out {plural(left_out, 'case')} that the record lacks.")
    return diff
