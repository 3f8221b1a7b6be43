"""Gets one call's answer: from the store if it is there, else from the model, with the only retry loop."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from regress_pipeline.config.models import JudgeConfig, ModelConfig
from regress_pipeline.config.project import Project
from regress_pipeline.formats import jsontext
from regress_pipeline.model.dialects import TOKEN_LIMITS
from regress_pipeline.replay.api import (
    Api,
    ApiResponse,
    Body,
    CallFailed,
    FatalFailure,
    NotServed,
    TransientFailure,
    Unsupported,
    token_limit,
)
from regress_pipeline.replay.client.budget import Budget, Halted
from regress_pipeline.replay.client.call_costs import UNSEEN_OUTPUT_TOKENS, CallCosts
from regress_pipeline.replay.client.prices import cost_of
from regress_pipeline.replay.client.sharing import Slots
from regress_pipeline.replay.client.store import ReplyStore
from regress_pipeline.replay.client.throttle import Throttle
from regress_pipeline.storage.attachments import SCHEME

_RETRIES = 7
FIRST_WAIT = 0.25
LONGEST_WAIT = 8
LONGEST_RETRY_AFTER = 60
_LONGEST_PACE, _PATIENCE = 120, 1200
"""In first waits: the most between two tries under a rate limit, and the most without any call answered."""
# Attempts that fail in a row before a model counts as down: if it never answered, and if it did.
_DOWN_FROM_THE_START, _GONE_DOWN = 50, 200
_LIMIT_GROWTH = 4
"""From 1,000, this stays just under the usual largest limits: 4,096, 16,384 and 64,000."""
_NOT_REPEATED = "It may have been carried out, so only `max_retries` would repeat it."

Keep = Callable[[ApiResponse], None]


class NotStored(Exception):
    """The answer would have to be bought, and the client has not been opened."""

    def __init__(self, key: str, body: Body) -> None:
        self.key, self.body = key, body


class CachedClient:
    """One for each entry of regress.yaml that is called, so that its `concurrency` holds across routes."""

    def __init__(
        self, project: Project, name: str, entry: ModelConfig, api: Api, store: ReplyStore, budget: Budget
    ) -> None:
        self._halts_run = not isinstance(entry, JudgeConfig)
        """A judge that is down errs its own checks alone, as they may be advisory."""
        self.name, self.entry, self.api = name, entry, api
        self.store, self.budget, self._attachments = store, budget, project.attachments
        self._identity = api.identity
        self.costs = CallCosts(name, entry, budget, self.key(name, entry.model), self._attachments)
        self._own_limit = UNSEEN_OUTPUT_TOKENS
        api.in_batches = self.costs.in_batches = budget.batch and api.has_batches
        self.failed: dict[str, CallFailed] = {}
        """By key, the calls that are not to be made again in this run."""
        self.notes: list[str] = []
        self.if_retired: str | None = None
        """The edit that does without the model."""
        self._slots: Slots | None = None
        self.is_open = False
        """Whether it buys what is not stored, one call at a time."""
        self._failures_in_a_row = 0
        self._down: str | None = None

    def key(self, *parts: object) -> str:
        return jsontext.digest([self._identity, *parts])[:32]

    def keys(self, subject: Body | str, *parts: object) -> list[str]:
        """Every key that a request or a model may stand under, today's first."""
        return [self.key(subject, *parts)]

    def stored(self, body: Body, *parts: object) -> ApiResponse | None:
        return self._stored_as(self.key(body, *parts), body, *parts)

    def _stored_as(self, key: str, body: Body, *parts: object) -> ApiResponse | None:
        return self.store.get(key)

    def snapshot_file(self, model: str, prefix: str = "") -> Path:
        """Where we remember which model answered under this name."""
        files = [self.store.folder / "snapshots" / f"{prefix}{key}.json" for key in self.keys(model)]
        return files[-1] if files[-1].exists() else files[0]

    def prepare(self, model: str) -> None:
        """What would doom the run halts it here, before any model is called."""
        self._throttle = Throttle(self.entry.concurrency, _pace, self._pause)  # It belongs to one event loop.
        if self.budget.ledger:
            self._slots = Slots(self.store.folder / "slots" / self.key(self.name), self.entry.concurrency)
        if obstacle := self.costs.obstacle(model):
            self._stop(obstacle)
        try:
            self.api.prepare()
        except FatalFailure as failure:
            self.fatal(model, failure)

    async def close(self) -> None:
        self.is_open = False
        await self.api.close()

    async def answer(self, model: str, body: Body, sample: int, generation: str) -> ApiResponse:
        key = self.key(body, sample, generation)
        if (answer := self._stored_as(key, body, sample, generation)) is None:
            self._require_open(key, body)
            self.admit()
            async with self.store.claim(key):
                answer = self.store.get(key) or await self.buy(model, body, partial(self.store.put, key), key)
        if answer.cost_usd is None and self.entry.price is not None:  # A price given after it was bought.
            answer.cost_usd = cost_of(self.entry, model, answer.usage)
        self.costs.see(answer.cost_usd)
        return answer

    def _require_open(self, key: str, body: Body) -> None:
        if key in self.failed:
            raise self.failed[key]
        if not self.is_open:
            self.api.expect(key, body)
            raise NotStored(key, body)

    async def buy(self, model: str, body: Body, keep: Keep, key: str) -> ApiResponse:
        """One call, whatever is stored. `keep` stores its answer."""
        self._require_open(key, body)
        if self.budget.ledger and self.budget.ledger.has_failed(key):
            raise CallFailed(f"It failed in another step of this run. {_NOT_REPEATED}")
        async with self._slots.one() if self._slots else nullcontext():
            return await self._with_retries(model, body, keep, key)

    async def _with_retries(self, model: str, body: Body, keep: Keep, key: str) -> ApiResponse:
        left, attempt = self.entry.deadline, 0
        retries = _RETRIES if self.entry.max_retries is None else self.entry.max_retries
        while True:
            sent = self._bounded(model, body)
            try:
                # The time spent waiting for these is not the call's own.
                async with self._throttle.slot(), self.budget.holding(self.costs.need(model, sent)):
                    started = time.monotonic()
                    answer = await self._attempt(model, sent, min(self.entry.timeout, left))
                    if sent is not body and self._was_cut_by_us(answer, sent):
                        continue
                    keep(answer)
                    return answer
            except Halted:
                raise
            except FatalFailure as failure:
                raise self.final(model, failure if sent is body else _about_our_limit(failure)) from None
            except CallFailed as failure:
                if self._is_only_paced(failure):
                    continue
                self._failures_in_a_row += 1
                self.budget.errors += 1
                if failure.billable:
                    self.costs.charge_failure(model, sent, failure)
                    if self.entry.is_an_app and self.entry.max_retries is None:  # It may run real tools.
                        self._never_repeat(key, failure)
                wait = _wait_after(failure, attempt)
                left -= time.monotonic() - started + (wait or 0)
                if wait is None or attempt == retries or left <= 0 or key in self.failed:
                    self._give_up(failure)
                    raise self.failed.get(key, failure) from None
            await self._pause(wait)
            attempt += 1

    def _never_repeat(self, key: str, failure: CallFailed) -> None:
        if isinstance(failure, TransientFailure):
            failure = CallFailed(f"{str(failure).removesuffix('.')}. {_NOT_REPEATED}")
        self.failed[key] = failure
        if self.budget.ledger:
            self.budget.ledger.note_failed(key)

    def _bounded(self, model: str, body: Body) -> Body:
        """Under an exact cap, a call that has no bound is sent with a token limit of ours."""
        if self.budget.has_exact_cap and self.api.takes_token_limit and self.costs.bound(model, body) is None:
            return body | {"max_completion_tokens": self._own_limit}
        return body

    def _was_cut_by_us(self, answer: ApiResponse, sent: Body) -> bool:
        """Such a reply says nothing of the model, so it is asked for again with more room."""
        limit = token_limit(sent) or 0
        if is_cut := bool(answer.unfinished) and answer.usage.get("output_tokens", 0) >= 0.9 * limit:
            self._own_limit = max(self._own_limit, _LIMIT_GROWTH * limit)
        return is_cut

    def _is_only_paced(self, failure: CallFailed) -> bool:
        """A rate limit uses up no retry while calls still get through, unless the user set `max_retries`.

        Another model's calls count too, as it may be taking all of a quota that the two share.
        """
        if (
            not (isinstance(failure, TransientFailure) and failure.rate_limited)
            or self.entry.max_retries is not None
        ):
            return False
        since = self._throttle.limited_since and max(self._throttle.limited_since, self.budget.last_answered)
        if (failure.retry_after or 0) > self.entry.deadline:
            self._down = self._down or f"not called, as the wait is longer than its `deadline`. {failure}"
            return False
        if since is None or time.monotonic() - since < min(_PATIENCE * FIRST_WAIT, self.entry.deadline):
            return True
        self._down = self._down or f"not called, as the rate limit let no call through for minutes. {failure}"
        return False

    def as_sent(self, body: Body) -> Body:
        """With its attachments' bytes. It is made for one attempt, so that only calls in flight hold any."""
        return self._attachments.inlined(body) if SCHEME in jsontext.dumps(body) else body

    async def _attempt(self, model: str, body: Body, seconds: float) -> ApiResponse:
        await in_step()
        self.admit()
        sent, started = self.as_sent(body), time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                answer = await self.api.send(sent)
        except TimeoutError:
            raise TransientFailure(
                "timed out. If the model is just slow, raise its `timeout`.", billable=True
            ) from None
        if not self.costs.in_batches:  # The one call before a batch must not stand for the latency of all.
            answer.latency_ms = round((time.monotonic() - started) * 1000, 1)
        self.costs.charge(model, body, answer)
        self._failures_in_a_row = 0
        return answer

    def final(self, model: str, failure: CallFailed) -> CallFailed:
        """What a failure that is not tried again comes to. A fatal one stops the run, unless it can adapt."""
        if not isinstance(failure, FatalFailure) or (isinstance(failure, Unsupported) and self.entry.adapt):
            return failure
        return self.fatal(model, failure)

    def admit(self) -> None:
        self.budget.admit()
        if self._down:
            raise Halted(self._down)

    def _give_up(self, failure: CallFailed) -> None:
        if self._failures_in_a_row >= (_GONE_DOWN if self.costs.answered else _DOWN_FROM_THE_START):
            self._down = self._down or f"not called, as every recent attempt had failed. The last: {failure}"

    def fatal(self, model: str, failure: FatalFailure) -> Halted:
        self.budget.errors += 1
        who = f"Model {self.name}{'' if model == self.name else f' ({model})'}: " if self._halts_run else ""
        edit = isinstance(failure, NotServed) and self.if_retired
        return self._stop(f"{who}{failure} If it is retired, {edit}" if edit else f"{who}{failure}")

    def _stop(self, reason: str) -> Halted:
        if self._halts_run:
            return self.budget.halt(reason)
        self._down = self._down or reason
        return Halted(self._down)

    async def _pause(self, seconds: float) -> None:
        """Sleep, but wake to stop when the run does."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self.admit()
            await asyncio.sleep(min(left, 0.25))


def _about_our_limit(failure: FatalFailure) -> FatalFailure:
    """To adapt to its refusal would be to give up the cap."""
    if isinstance(failure, Unsupported) and not failure.adaptation.params.keys().isdisjoint(TOKEN_LIMITS):
        return FatalFailure(
            "It refused the token limit that was sent to keep max_cost_usd. "
            "Give it one that it takes under `params`, such as `max_tokens`."
        )
    return failure


async def in_step() -> None:
    """Let the other calls that are ready catch up.

    Doing one step for all of them, and then the next, keeps its code in the processor's cache. That
    saves a fifth of a busy run's CPU. It must never come between a reply's arrival and its storing.
    """
    await asyncio.sleep(0)


def _wait_after(failure: CallFailed, attempt: int) -> float | None:
    if not isinstance(failure, TransientFailure):
        return None
    backoff = min(LONGEST_WAIT, FIRST_WAIT * 2.0 ** min(attempt, 20)) * random.uniform(0.5, 1)
    return max(backoff, min(failure.retry_after or 0, LONGEST_RETRY_AFTER))


def _pace(failure: TransientFailure, in_a_row: float) -> float:
    backoff = FIRST_WAIT * min(2.0 ** min(in_a_row, 20), _LONGEST_PACE)
    return max(backoff, min(failure.retry_after or 0, LONGEST_RETRY_AFTER))
