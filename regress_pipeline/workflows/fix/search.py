"""The search for one route's repair. It never sees the sealed cases."""

from collections.abc import Iterable
from contextlib import suppress

from regress_pipeline.errors import RegressError
from regress_pipeline.model.case import Case
from regress_pipeline.workflows.fix.cheap import cheap_repairs
from regress_pipeline.workflows.fix.guards import Guards
from regress_pipeline.workflows.fix.repair import Repair
from regress_pipeline.workflows.fix.trials import OutOfTrials, Trials, findings_of
from regress_pipeline.workflows.fix.writer import Writer


class Search:
    def __init__(self, trials: Trials, guards: Guards, learn: list[Case], choose: list[Case]) -> None:
        self._run, self._original = trials.run, trials.original
        self._trials, self._guards, self._learn, self._choose = trials, guards, learn, choose
        self.best, self._tried = trials.original, {trials.original.key}
        self._faults = tuple(len(trials.faults(trials.original, cases)) for cases in (choose, learn))
        self.notes: list[str] = []

    @property
    def tried(self) -> int:
        return len(self._tried) - 1

    def run(self, writer: str | None, *, quoting: bool) -> None:
        """Only if it is `quoting` are cases tried as examples."""
        faults = {
            case: findings_of(f) for case, f in self._trials.faults(self._original, self._learn).items()
        }
        cheap = cheap_repairs(
            self._original,
            self._run.inputs.project.config.route(self._trials.route),
            self._learn,
            faults,
            lambda text: quoting and self._run.inputs.screen(text) == text,
        )
        try:
            self._try_all(repair for repair in cheap if not self._guards.fault(repair))
            if writer and any(self._faults):
                self._try_all(self._proposals(writer))
        except OutOfTrials:
            self.notes.append("The search used up --max-replies.")

    def _proposals(self, writer: str) -> list[Repair]:
        if obstacle := self._run.judges.cap_obstacle(writer):
            self.notes.append(f"The writer was not asked. {obstacle}")
            return []
        writing = Writer(writer, self._trials, self._guards, self.best, self._choose)
        proposals = writing.search(self._learn)
        refusals = dict.fromkeys(writing.refused)
        self.notes += [f"A proposal of {writer} was refused: {why}." for why in refusals]
        return proposals

    def _try_all(self, repairs: Iterable[Repair]) -> None:
        """The smallest edit first, so that a larger one has to do better."""
        for repair in sorted(repairs, key=lambda repair: repair.edit_size(self._original)):
            is_smaller = repair.edit_size(self._original) < self.best.edit_size(self._original)
            if repair.key in self._tried or not (any(self._faults) or is_smaller):
                continue
            if (left := self._faults_on_choosing(repair)) is None:
                continue
            self._tried.add(repair.key)
            self._run.inputs.progress.say(
                f"{self._trials.route}: repair {self.tried} leaves {left} of {len(self._choose)} cases "
                "regressed."
            )
            if left < self._faults[0] or (left == self._faults[0] and self.best != self._original):
                faults = left, len(self._learn)
                with suppress(OutOfTrials):
                    # A case that is an example says nothing, so it counts as a fault.
                    shown = {c.id for c in self._learn if any(c.question in text for text in repair.examples)}
                    shown &= self._trials.faults(self._original, self._learn).keys()
                    faults = left, len(self._trials.faults(repair, self._learn).keys() | shown)
                if faults < self._faults or (faults == self._faults and is_smaller):
                    self.best, self._faults = repair, faults

    def _faults_on_choosing(self, repair: Repair) -> int | None:
        """None if the server takes no structured output, which must not stop the run."""
        budget = self._run.budget
        try:
            return len(self._trials.faults(repair, self._choose))
        except RegressError as error:
            if repair.response_schema == self.best.response_schema or budget.halted_for_the_cap:
                raise
            budget.halted = None
            self.notes += [f"Structured output could not be tried. {error}"] * (not self.notes)
            return None
