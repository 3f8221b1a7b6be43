"""Runs jobs that may each need a model call: first from the store alone, then buying what is missing."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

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


async def from_store(jobs: Sequence[Job[Result]]) -> list[Job[Result]]:
    """Finish the jobs that need no call, and return the rest."""
    missing = []
    for job in jobs:
        try:
            job.result = await job.run()
        except NotStored:
            missing.append(job)
    return missing


async def complete(
    jobs: Sequence[Job[Result]], budget: Budget, what: str = "replies"
) -> dict[tuple[str, str], str | None]:
    """Finish every job, all clients side by side. Gives each needed model's retirement notice."""
    queues: dict[CachedClient, list[Job[Result]]] = defaultdict(list)
    for job in await from_store(jobs):
        assert job.client is not None
        queues[job.client].append(job)
    if not queues:
        return {}
    needed = dict.fromkeys((client, job.model) for client, queue in queues.items() for job in queue)
    for client, model in needed:
        client.open(model)
    budget.wanted += sum(map(len, queues.values()))
    ticker = asyncio.create_task(_tick(budget, what))
    try:
        workers = []
        for client, queue in queues.items():
            shared = iter(queue)
            count = min(client.entry.concurrency, len(queue))
            apart = min(_START_APART_SECONDS, _LONGEST_START_SECONDS / count)
            workers += [_work(shared, budget, number * apart) for number in range(count)]
        # A worker that breaks halts the run, and the others still store the calls that they have in flight.
        for outcome in await asyncio.gather(*workers, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        notices = await asyncio.gather(*(_retirement(client, model) for client, model in needed))
        return {(client.name, model): notice for (client, model), notice in zip(needed, notices, strict=True)}
    finally:
        ticker.cancel()
        budget.progress.close()
        for client in queues:
            await client.close()


async def _work(jobs: Iterator[Job[Result]], budget: Budget, delay: float) -> None:
    await asyncio.sleep(delay)
    for job in jobs:
        try:
            job.result = await job.run()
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
