"""Gets a reply for each case and sample that a stage asks for."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from regress_pipeline.errors import plural
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply, Side
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.replay.client.scheduler import Job, complete, from_store
from regress_pipeline.replay.client.snapshots import note_retirement, snapshot_notes
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.routing import ReplySources


@dataclass(frozen=True)
class SampleRequest:
    side: Side
    model: str
    case: Case
    sample: int


def jobs_for(sources: ReplySources, asks: Sequence[SampleRequest]) -> list[Job[Reply]]:
    jobs: list[Job[Reply]] = []
    for ask in asks:
        provider = sources.provider(ask.side, ask.model, ask.case)
        run = partial(provider.reply, ask.case, ask.sample)
        if ask.case.provider_output is not None:
            jobs.append(Job(partial(_given, ask.case.provider_output)))
        elif isinstance(provider, LiveSource):
            jobs.append(Job(run, provider.client, provider.target.model))
        else:
            jobs.append(Job(run))
    return jobs


async def _given(output: str) -> Reply:
    return Reply(output, source="the case")


def _row(ask: SampleRequest, reply: Reply) -> dict[str, Any]:
    place = {"case_id": ask.case.id, "route": ask.case.route, "side": ask.side, "model": ask.model}
    return place | {"sample": ask.sample} | reply.as_row()


def look_up(
    sources: ReplySources, asks: Sequence[SampleRequest]
) -> tuple[list[dict[str, Any]], list[SampleRequest]]:
    """The rows of the replies that need no call, and the other asks."""
    jobs = jobs_for(sources, asks)
    asyncio.run(from_store(jobs))
    found = [(ask, job.result) for ask, job in zip(asks, jobs, strict=True)]
    return [_row(ask, reply) for ask, reply in found if reply], [ask for ask, reply in found if not reply]


def prefetch(sources: ReplySources, asks: Sequence[SampleRequest]) -> None:
    """Buy what the store lacks. Whatever fails is left for the replay to try again, and to report."""
    jobs = [job for job in jobs_for(sources, asks) if job.client]
    retirements = asyncio.run(complete(jobs, sources.budget))
    for client, model in {(job.client, job.model) for job in jobs}:
        if client and (notice := retirements.get((client.name, model))):
            note_retirement(_snapshot(sources, client, model), notice)


def _snapshot(sources: ReplySources, client: CachedClient, model: str) -> Path:
    return sources.store.folder / "snapshots" / f"{client.key(model)}.json"


def replay(sources: ReplySources, asks: Sequence[SampleRequest]) -> tuple[list[dict[str, Any]], list[str]]:
    """A row of outputs for each ask, and notes for the report."""
    jobs = jobs_for(sources, asks)
    retirements = asyncio.run(complete(jobs, sources.budget))
    sources.store.sweep()
    rows = []
    answered_by: dict[tuple[CachedClient, str], set[str]] = defaultdict(set)
    bought: set[CachedClient] = set()
    for ask, job in zip(asks, jobs, strict=True):
        assert job.result is not None
        rows.append(_row(ask, job.result))
        if job.client and job.result.error is None:
            answered_by[job.client, job.model].update(filter(None, [job.result.answered_by]))
            if job.result.bought_in == sources.budget.run:  # Here, or by another of the run's workers.
                bought.add(job.client)
    notes = []
    for (client, model), names in answered_by.items():
        retirement = retirements.get((client.name, model))
        notes += snapshot_notes(_snapshot(sources, client, model), model, names, retirement, client in bought)
    if damaged := len(sources.store.damaged):
        notes.append(
            f"{plural(damaged, 'stored reply', 'stored replies')} could not be read, and counted as missing."
        )
    return rows, notes
