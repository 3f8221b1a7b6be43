"""Runs jobs that may each need a model call: first from the store alone, then buying what is missing."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from regress_pipeline.replay.buyer import Buyer, NotStored, in_step
from regress_pipeline.replay.meter import Meter

Result = TypeVar("Result")

_TICK_SECONDS = 0.2
_LOOK_UP_SECONDS = 5
_START_APART_SECONDS, _LONGEST_START_SECONDS = 0.008, 0.5
"""Calls that start together end together, and then each waits while all the others are handled."""


@dataclass
class Job(Generic[Result]):
    run: Callable[[], Awaitable[Result]]
    buyer: Buyer | None = None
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
    jobs: Sequence[Job[Result]], meter: Meter, what: str = "replies"
) -> dict[tuple[str, str], str | None]:
    """Finish every job, all buyers side by side. Gives each needed model's retirement notice."""
    queues: dict[Buyer, list[Job[Result]]] = defaultdict(list)
    for job in await from_store(jobs):
        assert job.buyer is not None
        queues[job.buyer].append(job)
    if not queues:
        return {}
    needed = dict.fromkeys((buyer, job.model) for buyer, queue in queues.items() for job in queue)
    for buyer, model in needed:
        buyer.open(model)
    meter.wanted += sum(map(len, queues.values()))
    ticker = asyncio.create_task(_tick(meter, what))
    try:
        workers = []
        for buyer, queue in queues.items():
            shared = iter(queue)
            count = min(buyer.entry.concurrency, len(queue))
            apart = min(_START_APART_SECONDS, _LONGEST_START_SECONDS / count)
            workers += [_work(shared, meter, number * apart) for number in range(count)]
        # A worker that breaks halts the run, and the others still store the calls that they have in flight.
        for outcome in await asyncio.gather(*workers, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        notices = await asyncio.gather(*(_retirement(buyer, model) for buyer, model in needed))
        return {(buyer.name, model): notice for (buyer, model), notice in zip(needed, notices, strict=True)}
    finally:
        ticker.cancel()
        meter.progress.close()
        for buyer in queues:
            await buyer.close()


async def _work(jobs: Iterator[Job[Result]], meter: Meter, delay: float) -> None:
    await asyncio.sleep(delay)
    for job in jobs:
        try:
            job.result = await job.run()
        except BaseException:
            meter.halt("It broke.")
            raise
        meter.done += 1
        await in_step()


async def _retirement(buyer: Buyer, model: str) -> str | None:
    if buyer.bought:
        with suppress(TimeoutError):
            return await asyncio.wait_for(buyer.api.retirement(model), _LOOK_UP_SECONDS)
    return None


async def _tick(meter: Meter, what: str) -> None:
    while True:
        await asyncio.sleep(_TICK_SECONDS)
        meter.progress.update(meter.done, meter.wanted, f"{what}: {meter}")
