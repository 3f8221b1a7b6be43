"""Runs jobs that may each need a model call: first from the store alone, then buying what is missing."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from regress_pipeline.replay.api import Body
from regress_pipeline.replay.client.batching import Batcher, still_pending
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.cached import CachedClient, NotStored, in_step
from regress_pipeline.replay.client.snapshots import note_retirement

Result = TypeVar("Result")

_TICK_SECONDS = 0.2
_START_APART_SECONDS, _LONGEST_START_SECONDS = 0.008, 0.5
"""Calls that start together end together, and then each waits while all the others are handled."""


class Job(Struct, Generic[Result]):
    run: Callable[[], Awaitable[Result]]
    client: CachedClient | None = None
    model: str = ""
    result: Result | None = None
    lacks: tuple[str, Body] | None = None
    """The key and body of the call that it stopped at, when the store was last asked."""


async def from_store(jobs: Sequence[Job[Result]]) -> list[Job[Result]]:
    """Finish the jobs that need no call, and return the rest."""
    for job in jobs:
        try:
            job.result, job.lacks = job.result or await job.run(), None
        except NotStored as lack:
            job.lacks = lack.key, lack.body
    return [job for job in jobs if job.lacks]


async def complete(
    jobs: Sequence[Job[Result]], budget: Budget, what: str = "replies", *, at_once: bool = False
) -> None:
    """Finish every job, all clients side by side.

    With `at_once`, no call goes into a new batch.
    """
    await from_store([job for job in jobs if not job.lacks])
    queues: dict[CachedClient, list[Job[Result]]] = defaultdict(list)
    for job in (job for job in jobs if job.lacks):
        assert job.client is not None
        queues[job.client].append(job)
    if not queues:
        return
    await budget.before_buying()
    needed = dict.fromkeys((client, job.model) for client, queue in queues.items() for job in queue)
    for client, model in needed:
        client.prepare(model)
    for client, queue in queues.items():
        client.costs.tally.wanted += len(queue)
        client.costs.tally.what = what
    ticker = asyncio.create_task(_tick(budget, what))
    try:
        ways = (_buy(client, queue, at_once) for client, queue in queues.items())
        if pending := [line for lines in await _all_of(ways) for line in lines]:
            budget.is_pending = True
            raise still_pending(pending, budget)
        await asyncio.gather(*(note_retirement(client, model) for client, model in needed))
    finally:
        ticker.cancel()
        budget.progress.close()
        for client in queues:
            await client.close()


async def _all_of(workers: Iterable[Awaitable[Result]]) -> list[Result]:
    """A worker that breaks halts the run, and the others still store the calls that they have in flight."""
    tasks = [asyncio.ensure_future(worker) for worker in workers]
    await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]


async def _buy(client: CachedClient, queue: list[Job[Result]], at_once: bool) -> list[str]:
    """First by batches, each of which takes every job one call further, and then one by one.

    Gives the batches that were not waited for.
    """
    batcher = Batcher(client, submits=not at_once)
    while wanted := batcher.its_share(dict(job.lacks for job in queue if job.lacks)):
        if pending := await batcher.buy(wanted):
            return pending
        left = await from_store(queue)
        client.costs.tally.finish(len(queue) - len(left))
        queue = left
    shared, count, client.is_open = iter(queue), min(client.entry.concurrency, len(queue)), True
    apart = min(_START_APART_SECONDS, _LONGEST_START_SECONDS / (count or 1))
    await _all_of(_work(shared, client, number * apart) for number in range(count))
    return []


async def _work(jobs: Iterator[Job[Result]], client: CachedClient, delay: float) -> None:
    await asyncio.sleep(delay)
    for job in jobs:
        try:
            job.result, job.lacks = await job.run(), None
        except BaseException:
            client.budget.halt("It broke.")
            raise
        client.costs.tally.finish(1)
        await in_step()


async def _tick(budget: Budget, what: str) -> None:
    own = [tally for tally in budget.tallies if tally.what == what]
    while True:
        await asyncio.sleep(_TICK_SECONDS)
        budget.progress.update(sum(t.done for t in own), sum(t.wanted for t in own), f"{what}: {budget}")
