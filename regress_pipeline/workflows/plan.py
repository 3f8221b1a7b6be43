"""What a comparison would buy."""

from pydantic import BaseModel, computed_field

from regress_pipeline.checks.checker import Checker
from regress_pipeline.checks.judges.forecast import imagined
from regress_pipeline.checks.preferences import is_preference
from regress_pipeline.comparison.engine import Engine
from regress_pipeline.gate.assessment import Samples
from regress_pipeline.model.reply import COLUMNS, Reply
from regress_pipeline.model.rulings import change_in
from regress_pipeline.replay.estimate import Estimate, Estimator
from regress_pipeline.replay.runner import look_up
from regress_pipeline.replay.sources.routing import Candidate, ReplySources, SampleRequest
from regress_pipeline.storage.tables import build_table

USUAL_CONFIRMATIONS = 0.35
"""For each first reply, as benchmarks/gate.py finds for an unchanged model that is flaky on 11% of checks."""
USUAL_CHANGE_IN = 7
"""One answer in so many differed from production's, on the upgrade in docs/benchmarks.md."""


class Plan(BaseModel):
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
    def cost_usd(self) -> float | None:
        return Estimate.total("", self.parts).cost_usd

    @computed_field  # type: ignore[prop-decorator]
    @property
    def batch_cost_usd(self) -> float | None:
        return Estimate.total("", self.parts).batch_cost_usd


async def make_plan(engine: Engine) -> Plan:
    sources = engine.sources(Candidate(engine.partition.model), refresh=engine.refresh, renew=True)
    check, config = engine.checker(sources, engine.stored_judges()), engine.project.config
    requests, estimate = sources.first_requests(), Estimator(sources)
    await _count_judge_calls(engine, check, sources, requests)
    models = await estimate(requests)
    first, further = Estimate.total("confirmations", models), None
    if config.gate.samples == "auto" and sources.sides.both_live:
        further = first.times(USUAL_CONFIRMATIONS).model_copy(update={"stored": 0})
        samples = Samples([], [], [])
        while requests and not further.to_buy:  # Follow the gate while the store has what it asks for.
            samples.replies.append(build_table((await look_up(sources, requests))[0], COLUMNS))
            samples.results.append(await check(samples.replies[-1]))
            requests = engine.wanted(sources, samples)
            await _count_judge_calls(engine, check, sources, requests)
            further = Estimate.total(first.model, [further, *await estimate(requests)])
    guessed, judges = further is not None and first.to_buy > 0, check.judges.estimates
    judges = [judge.times(1 + USUAL_CONFIRMATIONS * guessed) for judge in judges]
    return Plan(
        dataset=engine.version,
        models=models,
        confirmations=further,
        confirmations_guessed=guessed,
        judges=judges,
        max_cost_usd=config.max_cost_usd,
    )


async def _count_judge_calls(
    engine: Engine, check: Checker, sources: ReplySources, requests: list[SampleRequest]
) -> None:
    config = engine.project.config
    if not (
        requests and (check.judged or engine.rulings.by_answer or any(map(config.referee_of, sources.routes)))
    ):
        return
    stored, missing = await engine.stored_replies(sources, requests, check.judges)
    await check(build_table(stored, COLUMNS))
    await check.judges(imagined([a for a in check.judged if not is_preference(a)], missing))
    await check.judges(imagined(filter(is_preference, check.judged), [r for r in missing if r.sample == 0]))
    comparable = {a.case.id for a in check.assignments if a.applies and a.check.compares}
    unknown = [r.case for r in missing if r.side == "candidate" and r.case.id in comparable]
    assert check.referee is not None
    await check.referee(
        [
            change_in(case, config.route(case.route), Reply(f"{case.expected_text} {number}"))
            for number, case in enumerate(unknown[::USUAL_CHANGE_IN])
        ]
    )
