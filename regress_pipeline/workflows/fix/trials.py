"""Trying a repair on some cases, with one reply each, and the checks and rulings of a real comparison."""

from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.sampler import Sampler
from regress_pipeline.errors import RegressError
from regress_pipeline.eventloop import run_sync
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import ChangedCase, Diff
from regress_pipeline.model.finding import Finding
from regress_pipeline.workflows.fix.repair import Repair


class OutOfTrials(Exception):
    """The search has had all the replies that it may have."""


class Trial(Struct, frozen=True):
    diff: Diff
    input_tokens: float | None
    cost_usd: float | None
    """With the tokens, the mean of a reply, if every one reported it."""

    @property
    def regressed(self) -> dict[str, ChangedCase]:
        return {case.id: case for case in self.diff.cases if case.id in self.diff.regressed_cases}


def findings_of(case: ChangedCase) -> list[Finding]:
    failed = (check.candidate for check in case.checks if check.change == "regressed" and not check.advisory)
    return [
        finding for tally in failed for finding in tally.findings or [Finding("other", tally.reason or "")]
    ]


class Trials:
    """Replies count towards `most` whether stored or bought, so a run that is resumed searches no further."""

    def __init__(self, run: Run, route: str, original: Repair, most: int) -> None:
        self.run, self.route, self.original, self.left = run, route, original, most
        self._known: dict[tuple[str, str], ChangedCase | None] = {}

    def sampler(self, repair: Repair, cases: Sequence[Case], purpose: str = "") -> Sampler:
        name = self.run.inputs.partition.model
        entry = repair.applied(self.run.inputs.project.config.models[name], self.route, self.original)
        return self.run.sampler(name, entry, cases=cases, purpose=purpose)

    def faults(self, repair: Repair, cases: Sequence[Case]) -> dict[str, ChangedCase]:
        """The cases that regress under it."""
        if new := [case for case in cases if (repair.key, case.id) not in self._known]:
            cost = len(new) * (repair != self.original)
            if cost > self.left:
                raise OutOfTrials
            self.left -= cost
            regressed = self.trial(repair, new).regressed
            self._known |= {(repair.key, case.id): regressed.get(case.id) for case in new}
        return {case.id: fault for case in cases if (fault := self._known[repair.key, case.id])}

    def trial(self, repair: Repair, cases: Sequence[Case], purpose: str = "") -> Trial:
        return run_sync(self._trial(self.sampler(repair, cases, purpose)))

    async def _trial(self, sampler: Sampler) -> Trial:
        samples = await sampler.first()
        if error := next(filter(None, (sample.reply.error for sample in samples)), None):
            raise RegressError(f"A reply is missing: {error}")
        diff = sampler.decide(await sampler.check(samples))
        errored = [error.message for case in diff.shown_cases.values() for error in case.errors]
        if errored and "error" in diff.case_statuses.values():
            raise RegressError(f"A check could not run: {errored[0]}")
        if self.run.budget.halted:
            raise RegressError(f"The repair is unfinished, as {self.run.budget.halted}")
        replies = [sample.reply for sample in samples if sample.side == "candidate"]
        return Trial(diff, _mean([r.input_tokens for r in replies]), _mean([r.cost_usd for r in replies]))


def _mean(figures: Sequence[float | None]) -> float | None:
    return None if None in figures else fmean(figure or 0 for figure in figures)
