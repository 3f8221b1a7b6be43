"""What the judges made of a comparison's replies, read back from the store."""

from collections.abc import Sequence

from pydantic import BaseModel

from regress_pipeline.checks.check import Score, Subject
from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.kinds import Blocks, ModelCheck
from regress_pipeline.checks.suite import judged_only
from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.stages import first_samples
from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats import jsontext

ID_PREFIX = "audit1-"
"""It has the version of the sheets that hold these ids."""


class Call(BaseModel, defer_build=True):
    id: str
    """From what the judge saw, so that labels still hold for another judge or threshold."""
    case: str
    check: str
    passed: bool
    """The judge's call, before `not-` is applied."""
    reason: str | None
    material: Blocks


async def stored_calls(run: Run, only: str | None) -> list[Call]:
    """The distinct grades on the comparison's first replies. It buys nothing."""
    judged = list(judged_only(run.inputs.suite.assignments))
    if not (rows := {assignment.check.row for assignment in judged}):
        raise RegressError(f"No check on {run.inputs.version} asks a judge, so there is nothing to audit.")
    if only is not None and only not in rows:
        raise RegressError(f"--check {only!r} is not a check that asks a judge. {suggest(only, rows)}")
    samples, calls = first_samples(run), {}
    judges = run.sampler(run.inputs.partition.model, buys=False).judges

    async def listen(subjects: Sequence[Subject]) -> list[Score]:
        outcomes = await judges(subjects)
        for subject, (passed, reason, *_) in zip(subjects, outcomes, strict=True):
            check = subject.check
            assert isinstance(check, ModelCheck)
            if passed is not None and (seen := check.material(subject))["output"] != seen.get("other_output"):
                key = ID_PREFIX + jsontext.digest([subject.case.id, check.row, seen])[:12]
                calls[key] = Call(
                    id=key, case=subject.case.id, check=check.row, passed=passed, reason=reason, material=seen
                )
        return outcomes

    await evaluate(
        [assignment for assignment in judged if only in (None, assignment.check.row)], samples, listen
    )
    if not calls:
        raise RegressError("The store has no grade for this comparison. Run `regress compare` first.")
    screen = run.inputs.screen
    return [screen(calls[key]) for key in sorted(calls)]
