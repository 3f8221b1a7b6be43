"""Gets a reply for each case and sample that is asked for."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from regress_pipeline.errors import plural, some
from regress_pipeline.model.reply import Reply
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.replay.client.scheduler import Job, complete, from_store
from regress_pipeline.replay.client.snapshots import note_retirement, snapshot_notes
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.routing import ReplySources, SampleRequest

ReplyRow = dict[str, Any]


async def replay(
    sources: ReplySources, requests: Sequence[SampleRequest]
) -> tuple[list[ReplyRow], list[str]]:
    """A row of outputs for each request, and notes for the report."""
    jobs, store, budget = jobs_for(sources, requests), sources.clients.store, sources.clients.budget
    retirements = await complete(jobs, budget)
    store.sweep()
    rows = []
    answered_by: dict[tuple[CachedClient, str], set[str]] = defaultdict(set)
    bought: set[CachedClient] = set()
    for request, job in zip(requests, jobs, strict=True):
        assert job.result is not None
        rows.append(_row(sources, request, job.result))
        if job.client and job.result.error is None:
            answered_by[job.client, job.model].update(filter(None, [job.result.answered_by]))
            if job.result.bought_in == budget.run:  # Here, or by another of the run's workers.
                bought.add(job.client)
    notes = []
    for (client, model), names in answered_by.items():
        retirement = retirements.get((client.name, model))
        notes += snapshot_notes(client.snapshot_file(model), model, names, retirement, client in bought)
    if damaged := [os.path.relpath(path, store.folder.parent.parent) for path in sorted(store.damaged)]:
        count = plural(len(damaged), "stored reply", "stored replies")
        notes.append(f"{count} could not be read, and counted as missing: {some(damaged)}.")
        store.damaged.clear()
    return rows, notes


async def look_up(
    sources: ReplySources, requests: Sequence[SampleRequest]
) -> tuple[list[ReplyRow], list[SampleRequest]]:
    """The rows of the replies that need no call, and the other requests."""
    jobs = jobs_for(sources, requests)
    await from_store(jobs)
    found = [(request, job.result) for request, job in zip(requests, jobs, strict=True)]
    rows = [_row(sources, request, reply) for request, reply in found if reply]
    return rows, [request for request, reply in found if not reply]


async def prefetch(sources: ReplySources, requests: Sequence[SampleRequest]) -> None:
    """Buy what the store lacks. Whatever fails is left for the replay to try again, and to report."""
    jobs = [job for job in jobs_for(sources, requests) if job.client]
    retirements = await complete(jobs, sources.clients.budget)
    for client, model in {(job.client, job.model) for job in jobs}:
        if client and (notice := retirements.get((client.name, model))):
            note_retirement(client.snapshot_file(model), notice)


def jobs_for(sources: ReplySources, requests: Sequence[SampleRequest]) -> list[Job[Reply]]:
    jobs: list[Job[Reply]] = []
    for request in requests:
        source = sources.of(request.side, request.case)
        run = partial(source.reply, request.case, request.sample)
        if request.case.provider_output is not None:
            jobs.append(Job(partial(_given, request.case.provider_output)))
        elif isinstance(source, LiveSource):
            jobs.append(Job(run, source.client, source.target.model))
        else:
            jobs.append(Job(run))
    return jobs


async def _given(output: str) -> Reply:
    return Reply(output, source="the case")


def _row(sources: ReplySources, request: SampleRequest, reply: Reply) -> ReplyRow:
    case, side = request.case, request.side
    place = {"case_id": case.id, "route": case.route, "side": side, "model": sources.models[side]}
    return place | {"sample": request.sample} | reply.as_row()
