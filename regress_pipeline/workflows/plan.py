"""What a comparison would buy."""

import asyncio
from math import ceil

from pydantic import BaseModel, computed_field

from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.forecast import imagined
from regress_pipeline.checks.results import Checker
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.gate.assessment import assess
from regress_pipeline.gate.confirmations import asks_for
from regress_pipeline.gate.rules import require_known_names
from regress_pipeline.model.reply import COLUMNS
from regress_pipeline.replay.estimate import Estimate, Estimator
from regress_pipeline.replay.outputs import Sides, first_asks
from regress_pipeline.replay.runner import SampleRequest, look_up, replay
from regress_pipeline.replay.sources.routing import ReplySources
from regress_pipeline.storage.tables import build_table, stacked

USUAL_CONFIRMATIONS = 0.35
"""For each first reply, as benchmarks/gate.py finds for an unchanged model that is flaky on 11% of checks."""


class Plan(BaseModel):
    dataset: str
    models: list[Estimate]
    confirmations: Estimate | None
    confirmations_guessed: bool
    """They depend on first replies that have yet to be bought. Otherwise they are the gate's next step."""
    judges: list[Estimate]
    """In verdicts, or in texts to embed. Replies that have yet to be bought are taken to be all different."""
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


def make_plan(project: Project, partition: Partition, golden: GoldenSet, *, refresh: bool = False) -> Plan:
    sources = ReplySources(project, golden, refresh=refresh)
    sides = Sides.of(sources, partition.model)
    live = sides.live
    check = Checker(project, golden, live, None)
    require_known_names(project.config, golden.cases)
    asks = first_asks(project, golden, sources, sides)
    estimate = Estimator(sources)
    models = estimate(asks)
    _count_judge_calls(check, sources, asks)
    first, further = Estimate.total("confirmations", models), None
    if project.config.gate.samples == "auto" and live["baseline"] & live["candidate"]:
        further = Estimate(model=first.model, to_buy=ceil(first.to_buy * USUAL_CONFIRMATIONS))
        further.cost_usd = first.cost_usd and first.cost_usd * USUAL_CONFIRMATIONS
        replies, results = [], []
        while asks and not further.to_buy:  # Follow the gate for as long as the store has what it asks for.
            replies.append(build_table(replay(sources, asks)[0], COLUMNS))
            results.append(check(replies[-1]))
            missing = assess(project.config, golden.cases, sides, stacked(replies), stacked(results)).missing
            asks = asks_for(sides, golden, missing)
            further = Estimate.total(first.model, [further, *estimate(asks)])
            _count_judge_calls(check, sources, asks)
    guessed, judges = further is not None and first.to_buy > 0, check.panel.estimates
    for judge in judges if guessed else ():
        judge.to_buy += ceil(judge.to_buy * USUAL_CONFIRMATIONS)
        judge.cost_usd = judge.cost_usd and judge.cost_usd * (1 + USUAL_CONFIRMATIONS)
    return Plan(
        dataset=partition.dataset,
        models=models,
        confirmations=further,
        confirmations_guessed=guessed,
        judges=judges,
        max_cost_usd=project.config.max_cost_usd,
    )


def _count_judge_calls(check: Checker, sources: ReplySources, asks: list[SampleRequest]) -> None:
    if check.judged and asks:
        stored, missing = look_up(sources, asks)
        asyncio.run(evaluate(check.judged, build_table(stored, COLUMNS), check.panel))
        asyncio.run(check.panel(imagined(check.judged, missing)))
