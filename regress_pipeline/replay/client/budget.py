"""What a run has bought so far, and whether it may buy more."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from regress_pipeline.errors import plural
from regress_pipeline.progress import Progress
from regress_pipeline.replay.api import CallFailed
from regress_pipeline.replay.client.sharing import Ledger, Spend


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
    spent: float = 0
    unpriced: int = 0
    halted: str | None = None
    ledger: Ledger | None = None
    """Set where the run's steps are on several workers."""

    def halt(self, reason: str) -> Halted:
        self.halted = self.halted or f"the run stopped. {reason}"
        return Halted(self.halted)

    def admit(self) -> None:
        """Called as each attempt starts, so only the calls in flight can overshoot the cap."""
        if self.cap is not None and self.spent + self._spent_elsewhere() >= self.cap:
            self.halt(
                f"It reached max_cost_usd ({self.cap:g}). What it bought is stored: run again to go on."
            )
        if self.halted:
            raise Halted(self.halted)

    def charge(self, model: str, cost: float | None) -> None:
        self.calls += 1
        self.spent += cost or 0
        self.unpriced += cost is None
        if self.ledger:
            self.ledger.enter(self._own())
        if cost is None and self.cap is not None:
            self.halt(
                f"Model {model} reported no token usage, so max_cost_usd cannot be kept. Remove the cap."
            )

    def total(self) -> Spend:
        """Of the whole run, on every worker."""
        return self._own() + self.ledger.of_others() if self.ledger else self._own()

    def _own(self) -> Spend:
        return Spend(calls=self.calls, spent=self.spent, unpriced=self.unpriced)

    def _spent_elsewhere(self) -> float:
        return self.ledger.of_others().spent if self.ledger and not self.halted else 0

    def __str__(self) -> str:
        cost = f"${self.spent:.4f}"
        if self.unpriced:
            cost = "cost unknown" if self.unpriced == self.calls else f"{cost} and {self.unpriced:,} unpriced"
        return f"{plural(self.calls, 'call')}, {plural(self.errors, 'error')}, {cost}"
