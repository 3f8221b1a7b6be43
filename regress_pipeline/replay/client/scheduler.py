"""Runs jobs that may each need a model call: first from the store alone, then buying what is missing."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from regress_pipeline.replay.client.batching import still_pending
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.cached import CachedClient, NotStored, in_step

Result = TypeVar("Result")

_TICK_SECONDS = 0.2
_LOOK_UP_SECONDS = 5
_START_APART_SECONDS, _LONGEST_START_SECONDS = 0.008, 0.5
"""Calls that start together end together, and then each waits while all the others are handled."""


@dataclass
class Job(Generic[Result]):
    run: Callable[[], Awaitable[Result]]
    client: CachedClient | None = None
    model: str = ""
    result: Result | None = None
    is_missing: bool = False
    """The store has been asked, and lacked an answer."""


async def from_store(jobs: Sequence[Job[Result]]) -> list[Job[Result]]:
    """Finish the jobs that need no call, and return the rest."""
    for job in jobs:
        try:
            job.result, job.is_missing = job.result or await job.run(), False
        except NotStored:
            job.is_missing = True
    return [job for job in jobs if job.is_missing]


async def complete(
    jobs: Sequence[Job[Result]], budget: Budget, what: str = "replies", *, at_once: bool = False
) -> dict[tuple[str, str], str | None]:
    """Finish every job, all clients side by side. Gives each needed model's retirement notice.

    With `at_once`, no call waits for a batch.
    """
    for client in {job.client for job in jobs}:
        if client and client.batcher:
            client.batcher.wanted.clear()  # Whoever only looked at the store wants nothing bought.
    # What is known to be missing is not looked up again, except that this is how a batch is filled.
    await from_store([job for job in jobs if not job.is_missing or (job.client and job.client.batcher)])
    queues: dict[CachedClient, list[Job[Result]]] = defaultdict(list)
    for job in (job for job in jobs if job.is_missing):
        assert job.client is not None
        queues[job.client].append(job)
    if not queues:
        return {}
    needed = dict.fromkeys((client, job.model) for client, queue in queues.items() for job in queue)
    for client, model in needed:
        client.open(model, in_batches=bool(client.batcher) and not at_once)
    budget.wanted += sum(map(len, queues.values()))
    ticker = asyncio.create_task(_tick(budget, what))
    try:
        ways = (
            (_in_batches if client.batcher and not at_once else _one_by_one)(client, queue)
            for client, queue in queues.items()
        )
        if pending := [line for lines in await _all_of(ways) for line in lines]:
            budget.is_pending = True
            raise still_pending(pending)
        notices = await asyncio.gather(*(_retirement(client, model) for client, model in needed))
        return {(client.name, model): notice for (client, model), notice in zip(needed, notices, strict=True)}
    finally:
        ticker.cancel()
        budget.progress.close()
        for client in queues:
            await client.close()


async def _all_of(workers: Iterable[Awaitable[Result]]) -> list[Result]:
    """A worker that breaks halts the run, and the others still store the calls that they have in flight."""
    outcomes = await asyncio.gather(*workers, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return cast(list[Result], outcomes)


async def _one_by_one(client: CachedClient, queue: list[Job[Result]]) -> list[str]:
    shared, count = iter(queue), min(client.entry.concurrency, len(queue))
    apart = min(_START_APART_SECONDS, _LONGEST_START_SECONDS / count)
    await _all_of(_work(shared, client.budget, number * apart) for number in range(count))
    return []


async def _in_batches(client: CachedClient, queue: list[Job[Result]]) -> list[str]:
    """Each batch takes every job one call further. Gives the batches that were not waited for."""
    while queue and client.batcher:
        if pending := await client.batcher.buy():
            return pending
        left = await from_store(queue)
        client.budget.done += len(queue) - len(left)
        queue = left
    for model in {job.model for job in queue}:
        client.open(model)
    return await _one_by_one(client, queue) if queue else []


async def _work(jobs: Iterator[Job[Result]], budget: Budget, delay: float) -> None:
    await asyncio.sleep(delay)
    for job in jobs:
        try:
            job.result, job.is_missing = await job.run(), False
        except BaseException:
            budget.halt("It broke.")
            raise
        budget.done += 1
        await in_step()


async def _retirement(client: CachedClient, model: str) -> str | None:
    if client.bought:
        with suppress(TimeoutError):
            return await asyncio.wait_for(client.api.retirement(model), _LOOK_UP_SECONDS)
    return None


async def _tick(budget: Budget, what: str) -> None:
    while True:
        await asyncio.sleep(_TICK_SECONDS)
        budget.progress.update(budget.done, budget.wanted, f"{what}: {budget}")
