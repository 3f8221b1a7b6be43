"""A run: one command or job that gave a verdict or could spend money, as the history keeps it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

FORMAT = 2

Verdict = Literal["pass", "fail", "error", "inconclusive"]
RunKind = Literal["compare", "only-failing", "noise", "promote", "fix", "audit"]


class RunRecord(BaseModel, defer_build=True):
    format: int = FORMAT
    id: str
    time: datetime
    kind: RunKind = "compare"
    dataset: str | None = None
    baseline: str | None = None
    candidate: str | None = None
    refresh: bool = False
    """It is the scheduled refresh of the baseline."""
    commit: str | None
    inputs: dict[str, str] = Field(default_factory=dict)
    """Hashes of what it was run on, as far as it got: the configuration, the cases and so on."""
    calls: int = 0
    cost_usd: float | None
    """What this run bought. Null if a model that it called has no known price."""
    estimated_usd: float = 0
    """The part of the cost that is for failed attempts, and for replies that reported no tokens."""
    verdict: Verdict | None = None
    """Of a run that gives none, this is null, or `error` if it broke."""
    result: str | None = None
    """What it came to, in words."""
    regressed: int = 0
    fixed: int = 0
    passing: float | None = None
    """The share of cases on which the candidate passed every gating check."""

    @property
    def series(self) -> tuple[object, ...]:
        """Equal for runs that do the same job, so that the newer takes the place of the older."""
        return self.kind, self.dataset, self.candidate, self.refresh


class ReportedRun(RunRecord):
    """All that differs between two reports on the same replies."""

    earlier: list[RunRecord]
    """The last few of its series, newest first."""
