"""What a set of requests would cost, found without a model call."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import ceil
from statistics import fmean

from pydantic import BaseModel, Field

from regress_pipeline.errors import dollars, plural
from regress_pipeline.formats import jsontext
from regress_pipeline.model.answers import production_answer
from regress_pipeline.model.case import Case
from regress_pipeline.model.sample import SampleRequest
from regress_pipeline.model.spend import CHARACTERS_A_TOKEN
from regress_pipeline.replay.client.batching import pending_keys
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.replay.client.prices import BATCH_RATE, cost_of, reckoned
from regress_pipeline.replay.client.scheduler import from_store
from regress_pipeline.replay.runner import jobs_for
from regress_pipeline.replay.sources.routing import ReplySources

USUAL_OUTPUT_TOKENS = 200
_COSTS = ("cost_usd", "batch_cost_usd", "known_usd", "reckoned_usd")


class Estimate(BaseModel, defer_build=True):
    model: str
    stored: int = 0
    pending: int = Field(default=0, exclude=True)
    """In a batch that has been submitted, and so not to be bought."""
    to_buy: int = 0
    calls: int = Field(default=0, exclude=True)
    """A reply with tools takes one for each round."""
    cost_usd: float | None = 0
    """None where a price is unknown."""
    batch_cost_usd: float | None = 0
    """The same with --batch."""
    known_usd: float = Field(default=0, exclude=True)
    """What this run is to pay for the calls that have a price."""
    reckoned_usd: float = Field(default=0, exclude=True)
    """The same for all its calls, with a price reckoned where there is none."""

    @classmethod
    def total(cls, name: str, parts: Sequence["Estimate"]) -> "Estimate":
        figures = {
            key: [getattr(part, key) for part in parts]
            for key in ("stored", "pending", "to_buy", "calls", *_COSTS)
        }
        return cls.model_validate(
            {k: None if None in v else sum(v) for k, v in figures.items()} | {"model": name}
        )

    def add(self, client: CachedClient, cost: float | None, usage: dict[str, int], calls: int = 1) -> None:
        self.to_buy += 1
        self.calls += calls
        self.known_usd += (cost or 0) * client.costs.rate
        self.reckoned_usd += (reckoned(usage) if cost is None else cost) * client.costs.rate
        if cost is None or self.cost_usd is None or self.batch_cost_usd is None:
            self.cost_usd = self.batch_cost_usd = None
        else:
            self.cost_usd += cost
            self.batch_cost_usd += cost * (BATCH_RATE if client.api.has_batches else 1)

    def times(self, factor: float) -> "Estimate":
        costs = {name: cost and cost * factor for name in _COSTS for cost in [getattr(self, name)]}
        counts = {name: ceil(round(getattr(self, name) * factor, 6)) for name in ("to_buy", "calls")}
        return self.model_copy(update=counts | costs)

    def announce(self, budget: Budget) -> None:
        cost = f"for about {dollars(self.known_usd)}"
        if self.cost_usd is None:
            cost = f"{cost} and more of unknown price" if self.known_usd else "of unknown price"
        pending = f", besides {self.pending:,} in a pending batch" * bool(self.pending)
        calls = f" in about {self.calls:,} calls" * (self.calls > self.to_buy)
        said = f"{plural(self.to_buy, 'reply or grade', 'replies and grades')} to buy{calls}, {cost}{pending}"
        budget.announce(said, self.known_usd, self.reckoned_usd)


class Estimator:
    """Prices a reply as the model's stored ones on its route, or by its length where it has seen none."""

    def __init__(self, sources: ReplySources) -> None:
        self._sources = sources
        self._paid: dict[tuple[str, str], list[float]] = defaultdict(list)

    async def __call__(self, requests: Sequence[SampleRequest]) -> list[Estimate]:
        jobs, models = jobs_for(self._sources, requests), self._sources.models
        await from_store(jobs)
        for job in jobs:
            job.result = None if job.result and job.result.transcript.stopped_at("waiting") else job.result
        for request, job in zip(requests, jobs, strict=True):
            if job.result and job.result.cost_usd is not None:
                self._paid[models[request.side], request.case.route].append(job.result.cost_usd)
        usual = {key: fmean(costs) for key, costs in self._paid.items()}
        estimates = {models[request.side]: Estimate(model=models[request.side]) for request in requests}
        counted, pending = set(), cache(pending_keys)
        for request, job in zip(requests, jobs, strict=True):
            estimate = estimates[models[request.side]]
            if job.result is not None:
                estimate.stored += job.result.error is None
            elif (
                job.client and job.lacks and (key := job.lacks[0]) not in counted
            ):  # Equal requests share one.
                counted.add(key)
                if key in pending(job.client):
                    estimate.pending += 1
                    continue
                usage = _by_length(request.case, job.client.costs.input_tokens(job.model, job.lacks[1]))
                cost = usual.get((estimate.model, request.case.route))
                cost = cost_of(job.client.entry, job.model, usage) if cost is None else cost
                estimate.add(job.client, cost, usage, _rounds(request.case))
        return list(estimates.values())


def _rounds(case: Case) -> int:
    return max(1, len(case.logged_turns)) + len({call.round for call in case.logged_calls if call.has_result})


def _by_length(case: Case, first_request: int) -> dict[str, int]:
    calls, turns, rounds = case.logged_calls, case.logged_turns, _rounds(case)
    answer = len(production_answer(case).text) + sum(len(jsontext.dumps(call.args)) for call in calls)
    results = sum(len(jsontext.as_text(call.result)) for call in calls)
    if rounds > 2:  # Each round is sent all that came before it.
        results = (results + answer + sum(len(turn.input) for turn in turns)) * rounds // 2
    return {
        "input_tokens": first_request * rounds + results // CHARACTERS_A_TOKEN,
        "output_tokens": answer // CHARACTERS_A_TOKEN or USUAL_OUTPUT_TOKENS,
    }
