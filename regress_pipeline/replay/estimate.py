"""What a set of requests would cost, found without a model call."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil
from statistics import fmean

from pydantic import BaseModel

from regress_pipeline.config.models import JudgeConfig, ModelConfig
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.model.sample import SampleRequest
from regress_pipeline.model.spend import CHARACTERS_A_TOKEN
from regress_pipeline.replay.client.prices import BATCH_RATE, cost_of
from regress_pipeline.replay.client.scheduler import from_store
from regress_pipeline.replay.runner import jobs_for
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.routing import ReplySources

USUAL_OUTPUT_TOKENS = 200


class Estimate(BaseModel):
    model: str
    stored: int = 0
    to_buy: int = 0
    cost_usd: float | None = 0
    """None where a price is unknown."""
    batch_cost_usd: float | None = 0
    """The same with --batch."""

    @classmethod
    def total(cls, name: str, parts: Sequence["Estimate"]) -> "Estimate":
        costs = [part.cost_usd for part in parts]
        batched = sum(part.batch_cost_usd or 0 for part in parts)
        return cls(
            model=name,
            stored=sum(part.stored for part in parts),
            to_buy=sum(part.to_buy for part in parts),
            cost_usd=None if None in costs else sum(cost or 0 for cost in costs),
            batch_cost_usd=None if None in costs else batched,
        )

    def add(self, cost: float | None, entry: ModelConfig) -> None:
        self.to_buy += 1
        if cost is None or self.cost_usd is None or self.batch_cost_usd is None:
            self.cost_usd = self.batch_cost_usd = None
        else:
            self.cost_usd += cost
            self.batch_cost_usd += cost * (BATCH_RATE if _has_batches(entry) else 1)

    def times(self, factor: float) -> "Estimate":
        costs = {
            name: cost and cost * factor
            for name in ("cost_usd", "batch_cost_usd")
            for cost in [getattr(self, name)]
        }
        return self.model_copy(update={"to_buy": ceil(round(self.to_buy * factor, 6)), **costs})


def _has_batches(entry: ModelConfig) -> bool:
    return entry.provider in ("openai", "anthropic") and not (isinstance(entry, JudgeConfig) and entry.embeds)


class Estimator:
    """Prices a reply as the model's stored ones on its route, or by its length where it has seen none."""

    def __init__(self, sources: ReplySources) -> None:
        self._sources = sources
        self._paid: dict[tuple[str, str], list[float]] = defaultdict(list)

    async def __call__(self, requests: Sequence[SampleRequest]) -> list[Estimate]:
        jobs, models = jobs_for(self._sources, requests), self._sources.models
        await from_store(jobs)
        for request, job in zip(requests, jobs, strict=True):
            if job.result and job.result.cost_usd is not None:
                self._paid[models[request.side], request.case.route].append(job.result.cost_usd)
        usual = {key: fmean(costs) for key, costs in self._paid.items()}
        estimates = {models[request.side]: Estimate(model=models[request.side]) for request in requests}
        counted = set()
        for request, job in zip(requests, jobs, strict=True):
            provider = self._sources.of(request.side, request.case)
            if job.result is not None:
                estimates[models[request.side]].stored += job.result.error is None
            elif isinstance(provider, LiveSource):
                body = provider.first_body(request.case)
                if (
                    key := provider.client.key(body, request.sample)
                ) not in counted:  # Equal requests share one.
                    counted.add(key)
                    cost = usual.get((models[request.side], request.case.route))
                    estimates[models[request.side]].add(
                        _by_length(provider, request.case, body) if cost is None else cost,
                        provider.target.entry,
                    )
        return list(estimates.values())


def _by_length(provider: LiveSource, case: Case, body: object) -> float | None:
    calls = case.expect.tools or []
    rounds = 1 + len({call.round for call in calls if call.has_result})
    results = sum(len(jsontext.as_text(call.result)) for call in calls)
    answer = len(case.expected_text or "") + sum(len(jsontext.dumps(call.args)) for call in calls)
    usage = {
        "input_tokens": (len(jsontext.dumps(body)) * rounds + results) // CHARACTERS_A_TOKEN,
        "output_tokens": answer // CHARACTERS_A_TOKEN or USUAL_OUTPUT_TOKENS,
    }
    return cost_of(provider.target.entry, provider.target.model, usage)
