"""A suite, ready to run on any samples."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.judges.referee import Referee
from regress_pipeline.checks.preferences import Preferences
from regress_pipeline.checks.suite import Assignment, with_completed
from regress_pipeline.model.rulings import Change, Ruling, change_in
from regress_pipeline.model.sample import Sample

_READ_TEXT = ("fields", "equals")


class Checker:
    def __init__(
        self,
        assignments: Sequence[Assignment],
        live_routes: Collection[str],
        judges: Judges,
        referee: Referee,
        preferences: Preferences,
    ) -> None:
        """Live routes also get the built-in check `completed`, and so do others that have an empty reply."""
        self._judges, self._referee, self._preferences = judges, referee, preferences
        self._assignments, self._live_routes = assignments, live_routes

    async def __call__(self, samples: Sequence[Sample]) -> list[Sample]:
        """The samples with their outcomes, and each changed answer with the referee's ruling."""
        cases = {sample.case.id for sample in samples}
        routes = {*self._live_routes, *(sample.case.route for sample in samples if _is_empty(sample))}
        own = with_completed([a for a in self._assignments if a.case.id in cases], routes)
        pairwise = [a for a in own if a.is_preference]
        own = [a for a in own if not a.is_preference] if pairwise else own
        checked = await self._ruled(await evaluate(own, samples, self._judges))
        return await self._preferences(pairwise, checked) if pairwise else checked

    async def _ruled(self, samples: list[Sample]) -> list[Sample]:
        changes = {place: change for place, sample in enumerate(samples) if (change := self._change(sample))}
        rulings = await self._referee(list(changes.values()))
        for place, change in changes.items():
            samples[place] = replace(samples[place], ruling=rulings.get(change.key, Ruling(change.key)))
        return samples

    def _change(self, sample: Sample) -> Change | None:
        """A reply that was cut short is no answer that anyone could accept."""
        if not (differences := sample.differences) or sample.transcript.unfinished is not None:
            return None
        in_text = any(outcome.type in _READ_TEXT for outcome in differences)
        route = self._referee.config.route(sample.case.route)
        return change_in(sample.case, route, sample.transcript, in_text=in_text)


def _is_empty(sample: Sample) -> bool:
    return not (sample.reply.output.strip() or sample.reply.tool_calls or sample.reply.error)
