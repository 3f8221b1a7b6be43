"""What a comparison would buy."""

from collections.abc import Sequence

from pydantic import BaseModel, computed_field

from regress_pipeline.checks.judges.forecast import imagined, imagined_hearings, imagined_needs
from regress_pipeline.checks.judges.stand_ins import play_parts
from regress_pipeline.checks.suite import judged_only
from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.sampler import Sampler
from regress_pipeline.model.sample import Sample, SampleRequest
from regress_pipeline.replay.estimate import Estimate, Estimator

USUAL_CONFIRMATIONS = 0.35
"""For each first reply, as benchmarks/gate.py finds for an unchanged model that is flaky on 11% of checks."""


class Plan(BaseModel, defer_build=True):
    format: int = 1
    dataset: str
    models: list[Estimate]
    confirmations: Estimate | None
    confirmations_guessed: bool
    """They depend on first replies that have yet to be bought. Otherwise they are the gate's next step."""
    judges: list[Estimate]
    """In grades, or in texts to embed. Replies that have yet to be bought are taken to be all different."""
    max_cost_usd: float | None

    @property
    def parts(self) -> list[Estimate]:
        return [*self.replies, *self.judges]

    @property
    def replies(self) -> list[Estimate]:
        return [*self.models, *filter(None, [self.confirmations])]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pending(self) -> int:
        """Calls in batches that have been submitted, which are in no other figure."""
        return sum(part.pending for part in self.parts)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cost_usd(self) -> float | None:
        return Estimate.total("", self.parts).cost_usd

    @computed_field  # type: ignore[prop-decorator]
    @property
    def batch_cost_usd(self) -> float | None:
        return Estimate.total("", self.parts).batch_cost_usd


async def make_plan(run: Run) -> Plan:
    return await _plan(run.sampler(run.inputs.partition.model, refresh=run.refresh, renew=True, buys=False))


def foresee(
    sampler: Sampler, requests: list[SampleRequest] | None = None, *, judged: int | None = None
) -> None:
    """Have the run say what a comparison, or else these requests, will cost, as soon as it must buy anything.

    If only each case's first few samples are `judged`, that is their number.
    """
    budget = sampler.sources.clients.budget

    async def announce() -> None:
        dry = sampler.dry()
        if requests is None:
            parts = (await _plan(dry)).parts
        else:
            await _count_judge_calls(dry, [r for r in requests if judged is None or r.sample < judged], ())
            parts = [*await Estimator(dry.sources)(requests), *dry.judges.estimates]
        Estimate.total("", parts).announce(budget)

    budget.foresee = announce


async def _plan(sampler: Sampler) -> Plan:
    inputs, config = sampler.inputs, sampler.inputs.project.config
    requests, estimate = sampler.sources.first_requests(), Estimator(sampler.sources)
    follows_gate = config.gate.samples == "auto" and bool(sampler.sources.sides.both_live)
    samples = await _count_judge_calls(sampler, requests, ())
    models = await estimate(requests)
    first, further = Estimate.total("confirmations", models), None
    if follows_gate:
        further = first.times(USUAL_CONFIRMATIONS).model_copy(update={"stored": 0, "pending": 0})
        asked = len(requests)
        while len(samples) == asked and (requests := sampler.wanted(samples)):  # While the store has them.
            asked += len(requests)
            samples += await _count_judge_calls(sampler, requests, samples)
            further = Estimate.total(first.model, [further, *await estimate(requests)])
    guessed = further is not None and first.to_buy > 0
    return Plan(
        dataset=inputs.version,
        models=models,
        confirmations=further,
        confirmations_guessed=guessed,
        judges=[judge.times(1 + USUAL_CONFIRMATIONS * guessed) for judge in sampler.judges.estimates],
        max_cost_usd=config.max_cost_usd,
    )


async def _count_judge_calls(
    sampler: Sampler, requests: list[SampleRequest], beside: Sequence[Sample]
) -> list[Sample]:
    """Put the stored replies to the judges, and imagined ones for the rest. Gives the stored samples."""
    config, assignments = sampler.inputs.project.config, sampler.inputs.suite.assignments
    stored = await sampler.replies(requests)
    stored = await (sampler.check_further(stored, beside) if beside else sampler.check(stored))
    held, judged = {sample.draw for sample in stored}, list(judged_only(assignments))
    missing = [r for r in requests if r.draw not in held]
    await sampler.judges(imagined([a for a in judged if not a.is_preference], missing))
    await sampler.judges(
        imagined([a for a in judged if a.is_preference], [r for r in missing if r.sample == 0])
    )
    refereed = [r for r in missing if config.referee_of(r.case.route)]
    await sampler.referee.once(imagined_hearings(refereed))
    await play_parts(config, sampler.judges, imagined_needs(refereed))
    return stored
