"""Buys one model's calls in batches. Each is on disk before it is submitted, so none is submitted twice."""

import asyncio
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from regress_pipeline.errors import RegressError, plural
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import (
    BATCH_FORMAT,
    Batch,
    BatchApi,
    Body,
    CallFailed,
    FatalFailure,
    TransientFailure,
)
from regress_pipeline.replay.client.budget import Halted
from regress_pipeline.replay.client.prices import BATCH_RATE
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.locks import acquire
from regress_pipeline.storage.versions import read_stored

if TYPE_CHECKING:
    from regress_pipeline.replay.client.cached import CachedClient

Result = TypeVar("Result")

FIRST_POLL = 0.5
_LONGEST_POLL = 60
_MOST_CALLS, _MOST_BYTES = 50_000, 150_000_000
_TIMES_ASKED = 3
_ATTEMPTS = 8


class Batcher:
    def __init__(self, client: "CachedClient", api: BatchApi) -> None:
        self._client, self._api, self._budget = client, api, client.budget
        self._folder = client.store.folder / "batches" / client.key()
        self.wanted: dict[str, Body] = {}
        self.failed: dict[str, CallFailed] = {}
        """The calls that will not be asked again in this run."""
        self._times_asked: Counter[str] = Counter()
        self._models: set[str] = set()

    async def buy(self) -> list[str]:
        """Store an answer to each wanted call, or its failure.

        If the run does not wait, say what is pending.
        """
        wanted, self.wanted, wait = self.wanted, {}, FIRST_POLL
        stored, self._models = self._client.store.get, {body["model"] for body in wanted.values()}
        try:
            while True:
                async with self._alone():
                    if not (
                        wanted := {k: b for k, b in wanted.items() if k not in self.failed and not stored(k)}
                    ):
                        break
                    if any(
                        [await self._collect(path, batch, wanted) for path, batch in self._pending().items()]
                    ):
                        continue
                    await self._submit(wanted)
                    lines = [self._describe(b) for b in self._pending().values() if wanted.keys() & b.keys]
                if not self._budget.waits:
                    return lines
                for line in lines if wait == FIRST_POLL else ():
                    self._budget.progress.say(
                        f"Waiting for {line}. It is safe to stop, and to run again later."
                    )
                await asyncio.sleep(wait)
                wait = min(_LONGEST_POLL, wait * 1.5)
        except Halted as failure:
            self.failed |= dict.fromkeys(wanted, failure)
        except CallFailed as failure:
            if failure.status in (404, 405) and not self._pending():
                self._client.stop_batching()
            else:
                model = next(iter(wanted.values()))["model"]
                self.failed |= dict.fromkeys(
                    wanted, self._client.fatal(model, FatalFailure(f"its batch failed. {failure}"))
                )
        return []

    def _pending(self) -> dict[Path, Batch]:
        found = (
            (path, read_stored(path, Batch, BATCH_FORMAT)) for path in sorted(self._folder.glob("*.json"))
        )
        return {path: batch for path, batch in found if batch and batch.model in self._models}

    async def _collect(self, path: Path, batch: Batch, wanted: dict[str, Body]) -> bool:
        """Whether it is done with. One that another run left is collected too, as it has been paid for."""
        if batch.id is None:  # The run that wrote it was stopped, perhaps after the vendor had taken it.
            known = [other.id for other in self._pending().values() if other.id]
            batch.id = await self._patiently(lambda: self._api.find(batch, known))
            if batch.id is None:
                await self._forget(path, batch)
                return True
            write_text(path, batch.model_dump_json())
        try:
            if not await self._patiently(lambda: self._api.has_ended(batch)):
                return False
            is_ours = await self._patiently(lambda: self._store_results(batch, wanted))
        except CallFailed as failure:
            if failure.status not in (404, 410):  # Results are kept for about a month.
                raise
            is_ours = False
        await self._forget(path, batch if is_ours else None)
        return True

    async def _store_results(self, batch: Batch, wanted: dict[str, Body]) -> bool:
        keys, store, seen = set(batch.keys), self._client.store, False
        failures: dict[str, CallFailed] = {}
        async for key, outcome in self._api.results(batch, wanted):
            seen |= key in keys
            if key not in keys or store.get(key):
                continue
            if isinstance(outcome, CallFailed):
                failures[key] = outcome
            else:
                self._client.charge(batch.model, wanted.get(key, {}), outcome, BATCH_RATE)
                store.put(key, outcome)
        for key in keys & wanted.keys():
            if not store.get(key):
                self._budget.errors += 1
                failure = failures.get(key, TransientFailure("The batch gave no answer to this call."))
                if not isinstance(failure, TransientFailure) or self._times_asked[key] >= _TIMES_ASKED:
                    self.failed[key] = self._client.final(batch.model, failure)
        return seen or batch.file is not None

    async def _forget(self, path: Path, at_the_vendor: Batch | None) -> None:
        if at_the_vendor:
            with suppress(CallFailed):
                await self._patiently(lambda: self._api.delete(at_the_vendor))
        self._budget.reserved.pop(path.name, None)
        path.unlink(missing_ok=True)

    async def _submit(self, wanted: dict[str, Body]) -> None:
        """As many calls as `max_cost_usd` has room for, counting what is still pending."""
        pending = self._pending()
        self._budget.reserved |= {path.name: batch.estimate for path, batch in pending.items()}
        under_way = {key for batch in pending.values() for key in batch.keys}
        left = {key: body for key, body in wanted.items() if key not in under_way}
        while left:
            self._client.admit()
            model, room = next(iter(left.values()))["model"], self._budget.room()
            batch, size = Batch(model=model, keys=[], time=datetime.now(UTC)), 0
            for key in [key for key, body in left.items() if body["model"] == model][:_MOST_CALLS]:
                size += len(jsontext.dumps(left[key]).encode())
                cost = (self._client.costs.likely(model, left[key]) or 0) * BATCH_RATE
                if batch.estimate + cost > room or (batch.keys and size > _MOST_BYTES):
                    break
                batch.keys.append(key)
                batch.estimate += cost
            if not batch.keys:
                if not self._budget.reserved:
                    raise self._budget.halt_at_the_cap()
                return
            await self._send(batch, {key: left.pop(key) for key in batch.keys})

    async def _send(self, batch: Batch, bodies: dict[str, Body]) -> None:
        path = self._folder / f"{uuid.uuid4().hex}.json"
        self._budget.reserved[path.name] = batch.estimate
        self._times_asked.update(batch.keys)
        try:
            await self._patiently(lambda: self._api.upload(batch, bodies))
            write_text(path, batch.model_dump_json())
            batch.id = await self._once(lambda: self._api.submit(batch, bodies))
        except CallFailed as failure:
            if not (path.exists() and isinstance(failure, TransientFailure)):
                await self._forget(path, batch)
                raise
            if (
                self._times_asked[batch.keys[0]] >= _ATTEMPTS
            ):  # Until then, the next look finds it or asks again.
                raise
        write_text(path, batch.model_dump_json())

    async def _patiently(self, work: Callable[[], Awaitable[Result]]) -> Result:
        for attempt in range(_ATTEMPTS - 1):
            with suppress(TransientFailure):
                return await self._once(work)
            await asyncio.sleep(FIRST_POLL * 2**attempt)
        return await self._once(work)

    async def _once(self, work: Callable[[], Awaitable[Result]]) -> Result:
        try:
            return await asyncio.wait_for(work(), self._client.entry.deadline)
        except TimeoutError:
            raise TransientFailure("The batch API timed out.") from None
        except (LookupError, TypeError, AttributeError, ValueError):
            raise CallFailed(
                "The server's answer is not in the batch API's shape. Run without --batch."
            ) from None

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        while (lock := acquire(self._folder / "all.claim", wait=False)) is None:
            await asyncio.sleep(FIRST_POLL)
        try:
            yield
        finally:
            lock.release()

    def _describe(self, batch: Batch) -> str:
        calls = plural(len(batch.keys), "call")
        since = f"{batch.time:%Y-%m-%d %H:%M} UTC"
        return f"batch {batch.id or '(not confirmed)'}, of {calls} to {batch.model}, from {since}"


def still_pending(lines: list[str]) -> RegressError:
    return RegressError(
        "\n".join(
            [*(f"Pending: {line}." for line in lines), "Run the same again later, to collect and go on."]
        )
    )
