"""Gets a reply for each case and sample that is asked for."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from regress_pipeline.errors import plural, some
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import Sample, SampleRequest
from regress_pipeline.replay.api import FatalFailure
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.replay.client.scheduler import Job, complete, from_store
from regress_pipeline.replay.client.snapshots import snapshot_notes
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.routing import ReplySources


async def replay(sources: ReplySources, requests: Sequence[SampleRequest]) -> tuple[list[Sample], list[str]]:
    """A sample for each request, and notes for the report."""
    store, budget = sources.clients.store, sources.clients.budget
    jobs = await _bought(sources, requests)
    store.sweep()
    samples = []
    answered_by: dict[tuple[CachedClient, str], set[str]] = defaultdict(set)
    bought: set[CachedClient] = set()
    for request, job in zip(requests, jobs, strict=True):
        assert job.result is not None
        samples.append(_sample(sources, request, job.result))
        if job.client and job.result.error is None:
            answered_by[job.client, job.model].update(filter(None, [job.result.answered_by]))
            if job.result.bought_in == budget.run:  # Here, or by another of the run's workers.
                bought.add(job.client)
    notes = []
    for (client, model), names in answered_by.items():
        notes += client.notes
        notes += snapshot_notes(client, model, names, client in bought)
    if damaged := [os.path.relpath(path, store.folder.parent.parent) for path in sorted(store.damaged)]:
        count = plural(len(damaged), "stored reply", "stored replies")
        notes.append(f"{count} could not be read, and counted as missing: {some(damaged)}.")
        store.damaged.clear()
    return samples, notes


async def look_up(sources: ReplySources, requests: Sequence[SampleRequest]) -> list[Sample]:
    """The samples that need no call."""
    jobs = jobs_for(sources, requests)
    await from_store(jobs)
    return [_sample(sources, r, job.result) for r, job in zip(requests, jobs, strict=True) if job.result]


async def prefetch(sources: ReplySources, requests: Sequence[SampleRequest]) -> None:
    """Buy what the store lacks. Whatever fails is left for the replay to try again, and to report."""
    live = [request for request in requests if isinstance(sources.of(request.side, request.case), LiveSource)]
    await _bought(sources, live)


async def _bought(sources: ReplySources, requests: Sequence[SampleRequest]) -> list[Job[Reply]]:
    """Finished jobs. A request that had to be adapted is asked again as it is now."""
    while True:
        jobs = jobs_for(sources, requests)
        await from_store(jobs)  # The first try must know which routes have answered and what is shared.
        await _try_first(sources, requests, jobs)
        if not sources.adapt():
            await complete(jobs, sources.clients.budget)
            if not sources.adapt():
                return jobs


async def _try_first(
    sources: ReplySources, requests: Sequence[SampleRequest], jobs: Sequence[Job[Reply]]
) -> None:
    """One case for each model and route. It shows what the vendor refuses, and fills the vendor's cache."""
    untried: dict[LiveSource, list[Job[Reply]]] = defaultdict(list)
    for request, job in zip(requests, jobs, strict=True):
        source = sources.of(request.side, request.case)
        if isinstance(source, LiveSource) and not (job.result or source.has_answered or request.sample):
            untried[source] += [] if source.client.api.runs_own_tools else [job]
    budget = sources.clients.budget
    await complete([job for own in untried.values() for job in own[:1]], budget, at_once=True)
    # A refusal may be about that one case. If another gets the same, it is about them all.
    seconds = {source: own[1] for source, own in untried.items() if source.refusals and own[1:]}
    await complete(list(seconds.values()), budget, at_once=True)
    for source in seconds:
        if len(source.refusals) == 2 and len(set(source.refusals)) == 1:
            fix = f"Check the model's `params`, and what is sent under routes.{source.route_name}."
            source.client.fatal(source.target.model, FatalFailure(f"{source.refusals[0]} {fix}"))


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
    return Reply.of(output, source="the case")


def _sample(sources: ReplySources, request: SampleRequest, reply: Reply) -> Sample:
    if sources.promoted and request.side == "candidate":
        reply = sources.promoted.alike(request.case, reply)
    return Sample(request.case, request.side, request.sample, sources.models[request.side], reply)
