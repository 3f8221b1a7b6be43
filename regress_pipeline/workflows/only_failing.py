"""Replaying only what regressed last time. It gives no verdict, and leaves the reports as they are."""

from typing import Literal

from pydantic import BaseModel, Field

from regress_pipeline.comparison.latest import compare_command, nearest_run
from regress_pipeline.comparison.plan import foresee
from regress_pipeline.comparison.run import Run
from regress_pipeline.errors import RegressError, plural
from regress_pipeline.model.diff import ChangedCase, Diff


class PartialRun(BaseModel):
    """It has neither `verdict` nor `rates`, so that nothing that reads diff.json can take it for one."""

    format: int = 1
    partial: Literal[True] = True
    dataset: str | None = None
    baseline: str | None = None
    candidate: str | None = None
    replayed: list[str] = Field(default_factory=list)
    not_replayed: int | None = None
    still_regressed: dict[str, list[str]] = Field(default_factory=dict)
    no_longer_regressed: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    errors: list[str] = Field(default_factory=list)
    cases: list[ChangedCase] = Field(default_factory=list)


async def replay_failing(run: Run) -> PartialRun:
    run.lock()
    partition = run.inputs.partition
    last, golden = nearest_run(run.inputs.project, partition).diff, run.inputs.build_golden()
    cases = [case for case in golden.cases if case.id in last.regressed_cases]
    found = PartialRun(
        dataset=partition.dataset,
        baseline=last.baseline,
        candidate=partition.model,
        replayed=[case.id for case in cases],
        not_replayed=len(golden.cases) - len(cases),
    )
    if not cases:
        if last.verdict != "pass":
            raise RegressError(
                f"No case to replay: the last verdict was {last.verdict}, but no case of the dataset "
                f"regressed. {' '.join(last.reasons)} Run {compare_command(partition)}."
            )
        return found
    # A service's new replies are kept apart, so that those of the last verdict stay current.
    purpose = "partial" if run.own.sources.change_unseen else ""
    sampler = run.sampler(partition.model, cases=cases, renew=True, purpose=purpose)
    foresee(sampler)
    diff = await sampler.compare()
    sampler.sources.adopt_refresh()
    run.result = f"{len(diff.regressed_cases):,} of {plural(len(cases), 'case')} still regressed."
    found.baseline, found.still_regressed = diff.baseline, diff.regressed_cases
    found.cases = [case for case in diff.cases if case.id in diff.regressed_cases]
    if diff.verdict == "error":
        found.errors = diff.reasons
    else:
        found.no_longer_regressed = [case.id for case in cases if case.id not in diff.regressed_cases]
    found.warnings = _failing_on_both_sides(diff)
    return found


def _failing_on_both_sides(diff: Diff) -> list[str]:
    """A case also stops regressing when an edit to a shared prompt breaks the baseline."""
    warnings = [
        f"{rate.route}/{rate.check}: the baseline passes only {rate.baseline:.0%} of these cases, and the "
        f"candidate {rate.candidate:.0%}. A case that both fail is no regression."
        for rate in diff.rates
        if rate.baseline is not None and rate.candidate is not None
        if max(rate.baseline, rate.candidate) < 1 and not (rate.advisory or rate.errored)
    ]
    if warnings and diff.baseline_of_record is None:
        warnings.append(
            "With no baseline of record, an edit to a route's prompt changes both sides. "
            f"Make it under models.{diff.candidate}.routes instead."
        )
    return warnings
