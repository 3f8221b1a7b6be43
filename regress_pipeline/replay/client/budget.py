"""What a run has bought so far, and the one place that decides whether it may buy more."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct, field

from regress_pipeline.errors import RegressError, dollars, plural
from regress_pipeline.model.spend import Spend
from regress_pipeline.progress import Progress
from regress_pipeline.replay.api import CallFailed
from regress_pipeline.replay.client.sharing import Ledger

SMALL_BILL_USD = 10
"""Up to this, nobody is asked, and no run is taken for a runaway."""
_RUNAWAY_FACTOR = 3
_FIRST_REPLIES = 10
_POLL_SECONDS = 0.01
_TO_GO_ON = "What it bought is stored: run again to go on"


class Halted(CallFailed):
    """The call was not made, because the run is stopping."""


class Need(NamedTuple):
    """What one call asks of the money that is left."""

    most: float
    """It is set aside for as long as the call is under way."""
    least: float = 0
    """With this much, the call may start all the same, once no other is under way."""


class Tally(Struct):
    """One model's part of a run. Its first replies show what no estimate can, such as reasoning."""

    wanted: int = 0
    done: int = 0
    spent: float = 0
    """With a price reckoned where there is none, and nothing for a reply that reported no usage."""
    is_priced: bool = True
    what: str = ""
    """What its calls are, such as replies or judge calls. Progress counts each kind apart."""
    each: float = 0

    def finish(self, replies: int) -> None:
        if replies and self.done < _FIRST_REPLIES:
            self.each = self.spent / (self.done + replies)
        self.done += replies

    @property
    def estimate(self) -> float:
        return max(self.each * self.wanted, self.spent if self.done < _FIRST_REPLIES else 0)


class Budget(Struct):
    """One for a whole run, so that its limit holds across its stages.

    The limit is the `cap`. With none, it is a multiple of the estimate, as a guard against runaways.
    """

    cap: float | None = None
    progress: Progress = field(default_factory=Progress)
    run: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    tallies: list[Tally] = []
    calls: int = 0
    errors: int = 0
    """Attempts that failed, whether or not a later one worked."""
    spent: float = 0
    estimated: float = 0
    """The part of `spent` that is for failed attempts, and for replies that reported no tokens."""
    unpriced: int = 0
    last_answered: float = -math.inf
    """When any of the run's models last answered, on the monotonic clock."""
    halted: str | None = None
    halted_for_the_cap: bool = False
    ledger: Ledger | None = None
    """Set where the run's steps are on several workers."""
    batch: bool = False
    waits: bool = True
    """For its batches. If not, the run ends once they are submitted, and `is_pending`."""
    is_pending: bool = False
    is_exact: bool = False
    """Not even one call may pass the cap, so each must have a bound."""
    dearest: dict[str, float] = {}
    """By model, the most that a reply has cost, whether it was bought or stored."""
    foresee: Callable[[], Awaitable[None]] | None = None
    """Makes the run's estimate, and announces it. A run that buys nothing never calls it."""
    _foreseen: float | None = None
    _is_agreed: bool = False
    _held: dict[object, float] = {}
    """By call or batch that the run is waiting for."""
    _owed: dict[object, float] = {}
    """By batch that it has stopped waiting for."""

    @property
    def has_exact_cap(self) -> bool:
        return self.is_exact and self.cap is not None

    @property
    def wanted(self) -> int:
        return sum(tally.wanted for tally in self.tallies)

    async def before_buying(self) -> None:
        if self.foresee and self._foreseen is None:
            await self.foresee()

    def announce(self, estimate: str, known: float, reckoned: float) -> None:
        """`known` is the cost of the models that have a price, and `reckoned` that of them all."""
        self._foreseen = reckoned
        self.progress.say(f"Estimate: {estimate}.")
        if self._must_ask(known) and not self._agrees("Go on?"):
            raise RegressError("Nothing was bought, as you did not agree to the estimate.")

    def reserve(self, holder: object, need: Need) -> bool:
        """Whether a call may start now, alone or in a batch. It raises if waiting would not help."""
        self.admit()
        expected = sum(max(t.each * t.wanted, t.spent) for t in self.tallies if t.is_priced)
        if self._must_ask(expected):
            if self._held:  # No reply is to be kept waiting while a person thinks.
                return False
            if not self._agrees(
                f"By its replies so far, this run will cost about {dollars(expected, 2)}. Go on?"
            ):
                raise self.halt_for_the_cap(f"You did not agree to its cost. {_TO_GO_ON}.")
        room = self._room()
        if room <= 0 or need.most + sum(self._held.values()) > room:
            if self._held:
                return False
            if room <= 0 or need.least > room:
                raise self.halt_for_the_cap(self._why_not(need))
        self.hold(holder, self._held.get(holder, 0) + need.most)
        return True

    @asynccontextmanager
    async def holding(self, need: Need) -> AsyncIterator[None]:
        """Wait for room, and keep it for one call."""
        call = object()
        while not self.reserve(call, need):
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            self.release(call)

    def hold(self, holder: object, amount: float) -> None:
        """For what has started already, such as an earlier run's batch."""
        self._owed.pop(holder, None)
        self._held[holder] = amount

    def release(self, holder: object, *, is_owed: bool = False) -> None:
        """What `is_owed` goes on taking room, but is no longer worth waiting for."""
        amount = self._held.pop(holder, 0) + self._owed.pop(holder, 0)
        if is_owed and amount:
            self._owed[holder] = amount

    def _room(self) -> float:
        if self.cap is None:
            left = self._guard() - sum(tally.spent for tally in self.tallies)
        else:
            left = self.cap - self.spent - (self.ledger.of_others().spent if self.ledger else 0)
        return left - sum(self._owed.values())

    def _guard(self) -> float:
        estimate = max(self._foreseen or 0, sum(tally.estimate for tally in self.tallies))
        return max(SMALL_BILL_USD, _RUNAWAY_FACTOR * estimate)

    def _why_not(self, need: Need) -> str:
        if self.cap is None:
            reckoning = "" if all(t.is_priced for t in self.tallies) else ", reckoning the unknown prices"
            return (
                f"It reached {dollars(self._guard(), 2)}{reckoning}, which is far more than its estimate. "
                f"{_TO_GO_ON}, or set max_cost_usd to what a run may spend."
            )
        if need.least > self.cap:
            cost = dollars(need.least)
            return f"One call could cost {cost}, which is over max_cost_usd ({self.cap:g}). Raise that."
        counting = ", counting what failed attempts may have cost" if self.estimated else ""
        return f"It reached max_cost_usd ({self.cap:g}){counting}. {_TO_GO_ON}."

    def _must_ask(self, cost: float) -> bool:
        return self.progress.asks and not self._is_agreed and min(cost, self.cap or cost) > SMALL_BILL_USD

    def _agrees(self, question: str) -> bool:
        self._is_agreed = self.progress.agrees(question)
        return self._is_agreed

    def admit(self) -> None:
        if self.halted:
            raise Halted(self.halted)

    def halt(self, reason: str) -> Halted:
        self.halted = self.halted or f"the run stopped. {reason}"
        return Halted(self.halted)

    def halt_for_the_cap(self, reason: str) -> Halted:
        self.halted_for_the_cap = True
        return self.halt(reason)

    def charge(self, cost: float | None, estimate: float | None, *, is_answered: bool) -> None:
        """The `estimate` stands in for a cost that is unknown, such as a failed attempt's."""
        if is_answered:
            self.calls, self.last_answered = self.calls + 1, time.monotonic()
        self.spent += cost or estimate or 0
        self.estimated += estimate or 0
        self.unpriced += cost is None and estimate is None
        if self.ledger:
            self.ledger.enter(self._own())

    def total(self) -> Spend:
        """Of the whole run, on every worker."""
        return self._own() + self.ledger.of_others() if self.ledger else self._own()

    def _own(self) -> Spend:
        return Spend(calls=self.calls, spent=self.spent, estimated=self.estimated, unpriced=self.unpriced)

    def __str__(self) -> str:
        return f"{plural(self.calls, 'call')}, {plural(self.errors, 'error')}, {self._own().cost_in_words()}"
