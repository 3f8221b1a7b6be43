"""Gets a reply for each case and sample that a stage asks for."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from regress_pipeline.errors import plural
from regress_pipeline.golden.case import Case
from regress_pipeline.replay.buyer import Buyer
from regress_pipeline.replay.providers.live import LiveProvider
from regress_pipeline.replay.purchases import Job, complete, from_store
from regress_pipeline.replay.reply import Reply, Side
from regress_pipeline.replay.roster import Roster
from regress_pipeline.replay.snapshots import note_retirement, snapshot_notes


@dataclass(frozen=True)
class Ask:
    side: Side
    model: str
    case: Case
    sample: int


def jobs_for(roster: Roster, asks: Sequence[Ask]) -> list[Job[Reply]]:
    jobs: list[Job[Reply]] = []
    for ask in asks:
        provider = roster.provider(ask.side, ask.model, ask.case)
        run = partial(provider.reply, ask.case, ask.sample)
        if ask.case.provider_output is not None:
            jobs.append(Job(partial(_given, ask.case.provider_output)))
        elif isinstance(provider, LiveProvider):
            jobs.append(Job(run, provider.buyer, provider.target.model))
        else:
            jobs.append(Job(run))
    return jobs


async def _given(output: str) -> Reply:
    return Reply(output, source="the case")


def _row(ask: Ask, reply: Reply) -> dict[str, Any]:
    place = {"case_id": ask.case.id, "route": ask.case.route, "side": ask.side, "model": ask.model}
    return place | {"sample": ask.sample} | reply.as_row()


def look_up(roster: Roster, asks: Sequence[Ask]) -> tuple[list[dict[str, Any]], list[Ask]]:
    """The rows of the replies that need no call, and the other asks."""
    jobs = jobs_for(roster, asks)
    asyncio.run(from_store(jobs))
    found = [(ask, job.result) for ask, job in zip(asks, jobs, strict=True)]
    return [_row(ask, reply) for ask, reply in found if reply], [ask for ask, reply in found if not reply]


def stock(roster: Roster, asks: Sequence[Ask]) -> None:
    """Buy what the store lacks. Whatever fails is left for the replay to try again, and to report."""
    jobs = [job for job in jobs_for(roster, asks) if job.buyer]
    retirements = asyncio.run(complete(jobs, roster.meter))
    for buyer, model in {(job.buyer, job.model) for job in jobs}:
        if buyer and (notice := retirements.get((buyer.name, model))):
            note_retirement(_snapshot(roster, buyer, model), notice)


def _snapshot(roster: Roster, buyer: Buyer, model: str) -> Path:
    return roster.store.folder / "snapshots" / f"{buyer.key(model)}.json"


def replay(roster: Roster, asks: Sequence[Ask]) -> tuple[list[dict[str, Any]], list[str]]:
    """A row of outputs for each ask, and notes for the report."""
    jobs = jobs_for(roster, asks)
    retirements = asyncio.run(complete(jobs, roster.meter))
    roster.store.sweep()
    rows = []
    answered_by: dict[tuple[Buyer, str], set[str]] = defaultdict(set)
    bought: set[Buyer] = set()
    for ask, job in zip(asks, jobs, strict=True):
        assert job.result is not None
        rows.append(_row(ask, job.result))
        if job.buyer and job.result.error is None:
            answered_by[job.buyer, job.model].update(filter(None, [job.result.answered_by]))
            if job.result.bought_in == roster.meter.run:  # Here, or by another of the run's workers.
                bought.add(job.buyer)
    notes = []
    for (buyer, model), names in answered_by.items():
        retirement = retirements.get((buyer.name, model))
        notes += snapshot_notes(_snapshot(roster, buyer, model), model, names, retirement, buyer in bought)
    if damaged := len(roster.store.damaged):
        notes.append(
            f"{plural(damaged, 'stored reply', 'stored replies')} could not be read, and counted as missing."
        )
    return rows, notes
