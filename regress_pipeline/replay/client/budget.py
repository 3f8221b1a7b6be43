"""What a run has bought so far, and whether it may buy more."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from regress_pipeline.errors import dollars, plural
from regress_pipeline.model.spend import Spend
from regress_pipeline.progress import Progress
from regress_pipeline.replay.api import CallFailed
from regress_pipeline.replay.client.sharing import Ledger

_POLL_SECONDS = 0.01


class Halted(CallFailed):
    """The call was not made, because the run is stopping."""


@dataclass
class Budget:
    """One for a whole run, so that the cost cap holds across its stages."""

    cap: float | None = None
    progress: Progress = field(default_factory=Progress)
    run: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    wanted: int = 0
    done: int = 0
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
    ledger: Ledger | None = None
    """Set where the run's steps are on several workers."""
    batch: bool = False
    waits: bool = True
    """For its batches. If not, the run ends once they are submitted, and `is_pending`."""
    is_pending: bool = False
    reserved: dict[str, float] = field(default_factory=dict)
    """By batch that has yet to be collected, what it is likely to cost."""
    is_exact: bool = False
    """A call starts only if the most that it could cost fits under the cap, beside those in flight."""
    halted_for_the_cap: bool = False
    dearest: dict[str, float] = field(default_factory=dict)
    """By model, the most that a reply has cost, whether it was bought or stored."""
    _in_flight: list[float] = field(default_factory=list)

    @property
    def has_exact_cap(self) -> bool:
        return self.is_exact and self.cap is not None

    def halt(self, reason: str) -> Halted:
        self.halted = self.halted or f"the run stopped. {reason}"
        return Halted(self.halted)

    def admit(self) -> None:
        """Called as each attempt starts, so only the calls in flight can overshoot the cap."""
        if self.cap is not None and self.spent + self._spent_elsewhere() >= self.cap:
            self.halt_at_the_cap()
        if self.halted:
            raise Halted(self.halted)

    @asynccontextmanager
    async def holding(self, most: float) -> AsyncIterator[None]:
        if self.cap is not None and most > self.cap:
            raise self.halt_for_the_cap(
                f"One call could cost {dollars(most)}, which is over max_cost_usd ({self.cap:g}). Raise that."
            )
        while most + sum(self._in_flight) > self.room():
            if not self._in_flight:
                raise self.halt_at_the_cap()
            await asyncio.sleep(_POLL_SECONDS)
        self._in_flight.append(most)
        try:
            yield
        finally:
            self._in_flight.remove(most)

    def room(self) -> float:
        """What is left under the cap, once all that is under way has been paid for."""
        spoken_for = self.spent + self._spent_elsewhere() + sum(self.reserved.values())
        return math.inf if self.cap is None else self.cap - spoken_for

    def halt_for_the_cap(self, reason: str) -> Halted:
        self.halted_for_the_cap = True
        return self.halt(reason)

    def halt_at_the_cap(self) -> Halted:
        counting = ", counting what failed attempts may have cost" if self.estimated else ""
        return self.halt_for_the_cap(
            f"It reached max_cost_usd ({self.cap:g}){counting}. What it bought is stored: run again to go on."
        )

    def charge(self, cost: float | None, estimate: float | None = None) -> None:
        """For a call that was answered. The `estimate` stands in for a cost that is unknown."""
        self.calls, self.last_answered = self.calls + 1, time.monotonic()
        self._add(cost, estimate)

    def charge_failure(self, estimate: float | None) -> None:
        """For an attempt that gave no reply, though the model may have worked on it."""
        self._add(None, estimate)

    def _add(self, cost: float | None, estimate: float | None) -> None:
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

    def _spent_elsewhere(self) -> float:
        return self.ledger.of_others().spent if self.ledger and not self.halted else 0

    def __str__(self) -> str:
        return f"{plural(self.calls, 'call')}, {plural(self.errors, 'error')}, {self._own().cost_in_words()}"
