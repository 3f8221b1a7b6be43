"""Buys one model's calls in batches. Each is on disk before it is submitted, so none is submitted twice."""

import asyncio
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from pydantic import BaseModel

from regress_pipeline.errors import RegressError, plural
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import Body, CallFailed, FatalFailure, NotServed, TransientFailure
from regress_pipeline.replay.client.budget import Budget, Halted
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.replay.client.store import claimed
from regress_pipeline.replay.providers.batches import FORMAT, Batch, BatchApi, QueueFull
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.versions import read_stored

Result = TypeVar("Result")

FIRST_POLL = 0.5
_LONGEST_POLL = 60
_MOST_CALLS, _MOST_BYTES = 50_000, 50_000_000
"""Vendors take more bytes, but a batch is held several times over while it is sent."""
_TIMES_ASKED = 3
_ATTEMPTS = 8
_QUEUE_USED = 0.8
"""Of its stated limit, as our count of tokens is a guess."""


class _Queue(BaseModel, defer_build=True):
    """How many of a model's calls the vendor's queue takes. It is kept until they have all been answered."""

    format: int = FORMAT
    calls: int


def pending_batches(client: CachedClient) -> dict[Path, Batch]:
    """Those at the client's endpoint, whichever run submitted them."""
    found = ((path, read_stored(path, Batch, FORMAT)) for path in sorted(_folder(client).glob("*.json")))
    return {path: batch for path, batch in found if batch}


def pending_keys(client: CachedClient) -> set[str]:
    return {key for batch in pending_batches(client).values() for key in batch.keys}


def _folder(client: CachedClient) -> Path:
    return client.store.folder / "batches" / client.key()


class Batcher:
    def __init__(self, client: CachedClient, *, submits: bool) -> None:
        """Unless it `submits`, and the run is to batch, it only collects."""
        self._client, self._budget, self._folder = client, client.budget, _folder(client)
        self._submits = submits and client.costs.in_batches
        self._times_asked: Counter[str] = Counter()
        self._models: set[str] = set()
        self._lost: set[Path] = set()
        self._watched: set[Path] = set()
        """The batches that it holds room for."""

    @cached_property
    def _api(self) -> BatchApi:
        return BatchApi.of(self._client.api)

    def its_share(self, wanted: dict[str, Body]) -> dict[str, Body]:
        """Of these calls, those to get by batch. One that is in a batch already is never bought again."""
        ours = wanted.keys() if self._submits else pending_keys(self._client)
        return {key: body for key, body in wanted.items() if key in ours and key not in self._client.failed}

    async def buy(self, wanted: dict[str, Body]) -> list[str]:
        """Store each call's answer, or note its failure. If the run does not wait, say what is pending."""
        client, wait = self._client, FIRST_POLL
        self._models, self._lost = {body["model"] for body in wanted.values()}, set()
        client.store.read.update(wanted)  # Whichever run collects them, this one's series will read them.
        try:
            while True:
                async with claimed(self._folder / "all.claim"):
                    wanted = self.its_share({k: b for k, b in wanted.items() if not client.store.get(k)})
                    if not wanted:
                        for model in self._models:
                            self._queue_file(model).unlink(missing_ok=True)
                        break
                    if any([await self._collect(*each, wanted) for each in self._pending().items()]):
                        wait = FIRST_POLL
                        continue
                    await self._submit(wanted)
                    lines = [_describe(b) for b in self._pending().values() if wanted.keys() & b.keys]
                if not (self._budget.batch and self._budget.waits) and (lines or self._watched):
                    return lines or [_describe(batch) for batch in self._pending().values()]
                for line in lines if wait == FIRST_POLL else ():
                    self._budget.progress.say(
                        f"Waiting for {line}. It is safe to stop, and to run again later."
                    )
                await asyncio.sleep(wait)
                wait = min(_LONGEST_POLL, wait * 1.5)
        except Halted as failure:
            client.failed |= dict.fromkeys(wanted, failure)
        except CallFailed as failure:
            if failure.status in (404, 405) and not self._pending():
                self._stop_submitting()
            else:
                halted = client.fatal(min(self._models), FatalFailure(f"its batch failed. {failure}"))
                client.failed |= dict.fromkeys(wanted, halted)
        finally:
            for path in self._watched:
                self._budget.release(path, is_owed=path.exists())
        return []

    def _stop_submitting(self) -> None:
        client = self._client
        if self._submits:
            client.notes.append(
                f"The server of {client.name} has no batch API for it, so its calls were made one by one."
            )
        self._submits = client.costs.in_batches = False

    def _queue_file(self, model: str) -> Path:
        return self._folder / f"{jsontext.digest(model)[:32]}.queue"

    def _split(self, batch: Batch, wanted: dict[str, Body], refusal: QueueFull) -> None:
        """Have fewer calls under way from now on. One that does not fit even alone has failed."""
        calls, ours = len(batch.keys) // 2, wanted.keys() & batch.keys
        if refusal.tokens and ours:
            tokens = fmean(self._client.costs.input_tokens(batch.model, wanted[key]) for key in ours)
            calls = min(calls, int(_QUEUE_USED * refusal.tokens / tokens))
        write_text(self._queue_file(batch.model), _Queue(calls=max(1, calls)).model_dump_json())
        self._times_asked.subtract(key for key in ours if self._times_asked[key])
        if len(batch.keys) == 1:
            self._client.failed |= dict.fromkeys(ours, refusal)

    def _room_in_the_queue(self, model: str) -> int:
        if (queue := read_stored(self._queue_file(model), _Queue, FORMAT, expendable=True)) is None:
            return _MOST_CALLS
        return max(0, queue.calls - sum(len(b.keys) for b in self._pending().values() if b.model == model))

    def _pending(self) -> dict[Path, Batch]:
        found = pending_batches(self._client).items()
        return {
            path: batch for path, batch in found if batch.model in self._models and path not in self._lost
        }

    async def _collect(self, path: Path, batch: Batch, wanted: dict[str, Body]) -> bool:
        """Whether it is done with. One that another run left is collected too, as it has been paid for."""
        if batch.id is None:  # The run that wrote it was stopped, perhaps after the vendor had taken it.
            known = [other.id for other in self._pending().values() if other.id]
            batch.id = await self._patiently(lambda: self._api.find(batch, known))
            if batch.id is None:
                await self._forget(path, batch, {})
                return True
            write_text(path, batch.model_dump_json())
        try:
            if (state := await self._patiently(lambda: self._api.final_state(batch))) is None:
                return False
            if not await self._patiently(lambda: self._store_results(batch, state, wanted)):
                state = None
        except QueueFull as refusal:
            self._split(batch, wanted, refusal)
        except CallFailed as failure:
            if failure.status not in (404, 410):
                raise
            if wanted.keys() & batch.keys:
                raise CallFailed(
                    f"The vendor does not know {_describe(batch)}, which may have been billed. Check that "
                    "the key is of the account that submitted it. Results are kept for about a month: "
                    f"to pay for those calls again, remove {path}."
                ) from None
            if not all(map(self._client.store.get, batch.keys)):
                self._lost.add(path)  # That is for a run which wants its calls to report.
                return True
            state = None
        await self._forget(path, batch, state)
        return True

    async def _store_results(self, batch: Batch, state: Any, wanted: dict[str, Body]) -> bool:
        """Gives whether the batch is ours, as one that was found by its time and size may not be."""
        keys, store, seen = set(batch.keys), self._client.store, False
        failures: dict[str, CallFailed] = {}
        async for key, status, answer in self._api.results(batch, state):
            seen |= key in keys
            if key not in keys or store.get(key):
                continue
            outcome = self._api.outcome(status, answer, wanted.get(key, {}))
            if isinstance(outcome, CallFailed):
                failures[key] = outcome
            else:
                self._client.costs.charge(batch.model, wanted.get(key, {}), outcome, is_batched=True)
                store.put(key, outcome)
        for key in keys & wanted.keys():
            if not store.get(key):
                self._budget.errors += 1
                failure = failures.get(key, TransientFailure("The batch gave no answer to this call."))
                if isinstance(failure, NotServed):  # A call by itself will tell if it is served at all.
                    self._stop_submitting()
                elif not isinstance(failure, TransientFailure) or self._times_asked[key] >= _TIMES_ASKED:
                    self._client.failed[key] = self._client.final(batch.model, failure)
        return seen or batch.file is not None

    async def _forget(self, path: Path, batch: Batch, state: Any) -> None:
        """With no `state`, the vendor has nothing of ours to delete."""
        if state is not None:
            with suppress(CallFailed):
                await self._patiently(lambda: self._api.delete(batch, state))
        self._budget.release(path)
        path.unlink(missing_ok=True)

    async def _submit(self, wanted: dict[str, Body]) -> None:
        """As many calls as the budget has room for, counting what is still pending."""
        pending = self._pending()
        for path in self._watched - pending.keys():
            self._budget.release(path)
        self._watched = set(pending)
        for path, batch in pending.items():
            self._budget.hold(path, batch.estimate)
        under_way = {key for batch in pending.values() for key in batch.keys}
        left = {key: body for key, body in wanted.items() if key not in under_way}
        while left:
            self._client.admit()
            model, path = next(iter(left.values()))["model"], self._folder / f"{uuid.uuid4().hex}.json"
            batch, size = Batch(model=model, keys=[], time=datetime.now(UTC)), 0
            own = [key for key, body in left.items() if body["model"] == model]
            for key in own[: self._room_in_the_queue(model)]:
                size += len(jsontext.dumps(self._client.as_sent(left[key])).encode())
                need = self._client.costs.need_in_batch(model, left[key])
                if (batch.keys and size > _MOST_BYTES) or not self._budget.reserve(path, need):
                    break
                batch.keys.append(key)
                batch.estimate += need.most
            if not batch.keys:
                return
            self._watched.add(path)
            await self._send(path, batch, {key: self._client.as_sent(left.pop(key)) for key in batch.keys})

    async def _send(self, path: Path, batch: Batch, bodies: dict[str, Body]) -> None:
        self._times_asked.update(batch.keys)
        try:
            await self._patiently(lambda: self._api.upload(batch, bodies))
            write_text(path, batch.model_dump_json())
            batch.id = await self._once(lambda: self._api.submit(batch, bodies))
        except CallFailed as failure:
            if not (path.exists() and isinstance(failure, TransientFailure)):
                await self._forget(path, batch, {})
                raise
            if self._times_asked[batch.keys[0]] >= _ATTEMPTS:  # Or the next look finds it, or asks again.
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


def _describe(batch: Batch) -> str:
    calls = plural(len(batch.keys), "call")
    since = f"{batch.time:%Y-%m-%d %H:%M} UTC"
    return f"batch {batch.id or '(not confirmed)'}, of {calls} to {batch.model}, from {since}"


def still_pending(lines: list[str], budget: Budget) -> RegressError:
    advice = "Run the same again later, to collect and go on."
    advice += "" if budget.batch else " With --batch, it waits."
    return RegressError("\n".join([*(f"Pending: {line}." for line in dict.fromkeys(lines)), advice]))
