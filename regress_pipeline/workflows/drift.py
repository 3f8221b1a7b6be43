"""Whether the model of record still answers as it did when it was promoted."""

from regress_pipeline.comparison.plan import foresee
from regress_pipeline.comparison.promotion import price_of_adopting
from regress_pipeline.comparison.run import Run
from regress_pipeline.errors import RegressError, plural
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.sample import DRIFT


async def measure_drift(run: Run) -> Diff:
    """Each refresh is a generation of its own. One that breaks is carried on by the next, if that is soon."""
    version = run.inputs.version
    if run.inputs.record is None:
        raise RegressError(
            f"{version} has no baseline of record to set a refresh against. "
            f"Run `regress promote {run.inputs.project.config.baseline}`, and commit data/baselines/."
        )
    if not (on_record := run.sampler(None).sources.on_record):
        raise RegressError(f"The baseline of record holds no case of {version}. Promote the baseline on it.")
    held = [case for case in run.inputs.golden.cases if case.id in on_record]
    sampler = run.sampler(None, cases=held, refresh=True, purpose=DRIFT)
    foresee(sampler)
    diff = await sampler.compare()
    diff.refresh = True
    if not any(diff.errors.values()):
        sampler.sources.adopt_refresh()
    diff.notes.insert(
        0,
        "This is a refresh: the candidate is the baseline as it is today. To take today's replies as the "
        f"record, run `regress promote --refreshed`, which {await price_of_adopting(run)}.",
    )
    if left_out := len(run.inputs.golden.cases) - len(held):
        diff.notes.append(f"The refresh left out {plural(left_out, 'case')} that the record lacks.")
    return diff
