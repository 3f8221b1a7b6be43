"""A sample: one reply of one side to one case, with what the checks and the rulings made of it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.pairs import JudgedPair
from regress_pipeline.model.reply import Reply, Side
from regress_pipeline.model.rulings import Ruling
from regress_pipeline.model.transcript import Transcript

Draw = tuple[str, Side, int]
"""What tells a sample from every other: its case's id, its side and its number."""

NOISE = "noise"
"""The purpose of samples for which both sides are the candidate, whatever was promoted."""
DRIFT = "drift"
"""The purpose of a scheduled refresh's samples."""

OutcomeStatus = Literal["passed", "failed", "errored", "unscored", "not_applicable"]


class SampleRequest(Struct, frozen=True):
    side: Side
    case: Case
    sample: int

    @property
    def draw(self) -> Draw:
        return self.case.id, self.side, self.sample


class Outcome(Struct, frozen=True, eq=False):
    """What one check made of a sample. Samples that fared alike share one, so that it is weighed once."""

    check: str
    """The name of its row."""
    type: str
    advisory: bool
    compares: bool
    """The check gates on what production did, so that a ruling reaches it."""
    reads: bool
    """The check reads what the reply says."""
    usual_rate: float
    """Above 0 for a floor: the share of cases on which even a good model may trip it."""
    status: OutcomeStatus
    reason: str | None = None
    findings: Sequence[Finding] = ()
    is_preference: bool = False
    pair: JudgedPair | None = None
    """The two sides' replies, where the outcome comes of comparing them."""


class Sample(Struct, frozen=True, eq=False):
    case: Case
    side: Side
    number: int
    model: str
    """The side's name in regress.yaml."""
    reply: Reply
    outcomes: tuple[Outcome, ...] = ()
    """One for each check on the case, once it has been checked."""
    ruling: Ruling | None = None
    """Set if its answer is a change from production's, whether or not anyone has ruled on that yet."""

    @property
    def draw(self) -> Draw:
        return self.case.id, self.side, self.number

    @property
    def transcript(self) -> Transcript:
        return self.reply.transcript

    @property
    def differences(self) -> list[Outcome]:
        """The outcomes that make its answer a change."""
        return [outcome for outcome in self.outcomes if outcome.compares and outcome.status == "failed"]

    @property
    def gap(self) -> str | None:
        """What it lacks that a verdict needs, in a sentence: the reply, a gating outcome or a ruling."""
        if self.reply.error is not None:
            return f"Replies are missing. {self.model} gave none to {self.case.id}: {self.reply.error}"
        for outcome in self.outcomes:
            if outcome.status == "errored" and not outcome.advisory:
                where = f"Check {outcome.check} could not run on {self.case.id}"
                return f"Results are missing. {where}: {outcome.reason}"
        if self.ruling and self.ruling.unruled == "failed":
            return f"Rulings are missing. The referee gave none on {self.case.id}: {self.ruling.reason}"
        return None
