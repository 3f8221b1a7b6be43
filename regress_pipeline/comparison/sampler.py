"""Getting samples from a baseline and a candidate, checking them, and putting them to the gate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from regress_pipeline.checks.checker import Checker
from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.judges.referee import Referee
from regress_pipeline.checks.preferences import Preferences
from regress_pipeline.checks.promoted_parsing import parser_notes
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.notes import notes_on
from regress_pipeline.gate.assessment import Assessment, assess
from regress_pipeline.gate.policy import preference_rules, require_known_names
from regress_pipeline.gate.verdict import diff_of
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.rulings import change_in
from regress_pipeline.model.sample import Sample, SampleRequest
from regress_pipeline.replay.runner import look_up, replay
from regress_pipeline.replay.sources.routing import ReplySources


class Sampler:
    """Everything that spends goes through one of these, which `Run.sampler` makes.

    It writes to the reply store alone. With judges that buy nothing, it buys no reply either.
    """

    def __init__(
        self, inputs: Inputs, sources: ReplySources, judges: Judges, dry: Callable[[], "Sampler"]
    ) -> None:
        """`dry` makes another like it that buys nothing."""
        self.dry = dry
        self.inputs, self.sources, self.judges = inputs, sources, judges.seeing(sources.request)
        self._config = inputs.project.config
        self._notes: list[str] = []
        self._last: tuple[list[Sample], Assessment] | None = None

    async def compare(self) -> Diff:
        """A whole comparison, in memory."""
        samples = await self.check(await self.first())
        samples += await self.confirm(samples)
        return self.decide(samples, self.take_notes() + self.inputs.suite.notes + self.judges.notes)

    async def first(self) -> list[Sample]:
        """Both sides' first replies to every case."""
        samples = await self.replies(self.sources.first_requests())
        self._notes[:0] = notes_on(self.sources, samples)
        return samples

    async def replies(self, requests: Sequence[SampleRequest]) -> list[Sample]:
        """A sample for each request or, if it buys nothing, for those that are stored.

        A tool loop that stops on a changed call goes on, once that call is ruled `same`.
        """
        while True:
            samples = await self._played(requests)
            if not await self._excuse(samples):
                return samples

    async def _played(self, requests: Sequence[SampleRequest]) -> list[Sample]:
        if not self.judges.buys:
            return await look_up(self.sources, requests)
        _ = self.inputs.suite
        samples, notes = await replay(self.sources, requests)
        self._notes += notes
        return samples

    async def _excuse(self, samples: list[Sample]) -> bool:
        """Tell the sources which stopped loops may go on. Gives whether there is a new one.

        A loop that stays stopped only because the referee gave no ruling is marked `unruled`.
        """
        changes = {
            place: change_in(sample.case, self._config.route(sample.case.route), sample.transcript)
            for place, sample in enumerate(samples)
            if sample.transcript.stopped_at("resumable")
        }
        if not changes:
            return False
        rulings, same = await self.referee(list(changes.values())), set()
        for place, change in changes.items():
            person, ruling = self.inputs.rulings.by_answer.get(change.key), rulings.get(change.key)
            if (person.ruling if person else ruling and ruling.kind) == "same":
                same.add(change.key)
            elif ruling and ruling.unruled == "failed" and (stop := samples[place].transcript.stop):
                reply = samples[place].reply.with_stop(stop._replace(kind="unruled"))
                samples[place] = replace(samples[place], reply=reply)
        same -= self.sources.ruled_same
        self.sources.ruled_same |= same
        return bool(same)

    @cached_property
    def referee(self) -> Referee:
        request_for = partial(self.sources.request, "baseline")
        return Referee(self._config, self.judges, request_for, self.inputs.rulings, self.inputs.critical)

    async def check(
        self, samples: Sequence[Sample], only: Sequence[Assignment] | None = None
    ) -> list[Sample]:
        """The samples with the outcomes of the suite, or of `only` these checks, and with their rulings."""
        assignments = self.inputs.suite.assignments if only is None else only
        gating = {
            (a.case.route, a.check.row) for a in assignments if a.is_preference and not a.check.advisory
        }
        # A run on some cases is after each of them, and not after a verdict.
        is_whole = len(self.sources.cases) == len(self.inputs.golden.cases)
        rules = preference_rules(self._config, self.sources.cases, gating) if is_whole else {}
        preferences = Preferences(self.judges, self.inputs.rulings, rules)
        live = self.sources.sides.either_live
        return await Checker(assignments, live, self.judges, self.referee, preferences)(samples)

    async def confirm(self, samples: Sequence[Sample]) -> list[Sample]:
        """The further samples that the gate asks for, batch by batch, until one has a gap."""
        further: list[Sample] = []
        while requests := self.wanted([*samples, *further]):
            further += (batch := await self.check(await self.replies(requests)))
            if any(sample.gap for sample in batch):
                break
        return further

    def wanted(self, samples: Sequence[Sample]) -> list[SampleRequest]:
        """The further samples that the gate needs for its next step."""
        cases = {case.id: case for case in self.sources.cases}
        return [SampleRequest(side, cases[case], n) for case, side, n in self._assess(samples).missing]

    def decide(self, samples: Sequence[Sample], notes: Sequence[str] = ()) -> Diff:
        golden = self.inputs.golden
        require_known_names(self._config, golden.cases)
        diff = diff_of(self._config, self.sources.cases, self.sources.sides, self._assess(samples))
        diff.dataset, diff.draft = golden.version, golden.draft
        diff.notes = list(dict.fromkeys([*diff.notes, *golden.notes, *notes]))
        diff.notes += parser_notes(self.sources)
        return diff

    def _assess(self, samples: Sequence[Sample]) -> Assessment:
        """The last one is kept, as the verdict is given on the samples of which no more were wanted."""
        if self._last is None or self._last[0] != samples:
            found = assess(self._config, self.sources.cases, self.sources.sides, samples, self.inputs.rulings)
            self._last = list(samples), found
        return self._last[1]

    def take_notes(self) -> list[str]:
        """What the report should say of the replies that were got since it was last asked."""
        notes, self._notes = self._notes, []
        return notes
