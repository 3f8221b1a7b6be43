"""Getting samples from a baseline and a candidate, checking them, and putting them to the gate."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.judges.referee import Referee
from regress_pipeline.checks.judges.stand_ins import play_parts
from regress_pipeline.checks.preferences import Preferences
from regress_pipeline.checks.promoted_parsing import parser_notes
from regress_pipeline.checks.reading import Reader
from regress_pipeline.checks.suite import Assignment, judged_only, with_completed
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.notes import notes_on
from regress_pipeline.gate.assessment import Assessment, assess
from regress_pipeline.gate.policy import preference_rules
from regress_pipeline.gate.verdict import diff_of
from regress_pipeline.model.diff import Diff, Habit
from regress_pipeline.model.sample import Draw, Sample, SampleRequest
from regress_pipeline.replay.runner import look_up, replay
from regress_pipeline.replay.sources.recorded import UNUSED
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

        Turns that wait for a tool's result or for the user go on together, once those have answered.
        """
        found: dict[Draw, Sample] = {}
        left = requests
        while left:
            played = await self._played(left)
            waiting = {sample.draw for sample in played if sample.transcript.stopped_at("waiting")}
            found |= {sample.draw: sample for sample in played if sample.draw not in waiting}
            left = [r for r in left if r.draw in waiting] if waiting and await self._meet_needs() else []
        return [found[request.draw] for request in requests if request.draw in found]

    async def _played(self, requests: Sequence[SampleRequest]) -> list[Sample]:
        if not self.judges.buys:
            return await look_up(self.sources, requests)
        _ = self.inputs.suite
        samples, notes = await replay(self.sources, requests)
        self._notes += notes
        return samples

    async def _meet_needs(self) -> bool:
        """Gives whether any was met."""
        needs, buys = self.sources.needs, self.judges.buys
        wanted, needs.open = list(needs.open), {}
        met = await self.sources.functions.meet([need for need in wanted if need.of == "function"], runs=buys)
        met |= await play_parts(self._config, self.judges, [need for need in wanted if need.of != "function"])
        needs.met |= met
        return bool(met)

    @cached_property
    def referee(self) -> Referee:
        return Referee(self._config, self.judges, partial(self.sources.request, "baseline"))

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._config, self.referee, self.inputs.rulings, self.inputs.critical)

    @property
    def _is_whole(self) -> bool:
        """A run on some cases is after each of them, and not after a verdict."""
        return len(self.sources.cases) == len(self.inputs.golden.cases)

    async def check(
        self, samples: Sequence[Sample], only: Sequence[Assignment] | None = None
    ) -> list[Sample]:
        """First samples with their outcomes and rulings. With `only` some checks, no words are read."""
        checked = await self._reader.rule(await self._evaluated(samples, only))
        if only is not None:
            return checked
        own_taste = {a.case.route for a in self.inputs.suite.assignments if a.is_preference}
        checked = await self._reader.read(checked, (), set(self.sources.routes) - own_taste)
        return await self._reader.control(self.sources.cases, checked) if self._is_whole else checked

    async def check_further(self, samples: Sequence[Sample], beside: Sequence[Sample]) -> list[Sample]:
        """Further samples likewise. The baseline's that they are read against may be `beside` them."""
        return await self._read_further(await self._evaluated(samples), beside)

    async def _read_further(self, evaluated: Sequence[Sample], beside: Sequence[Sample]) -> list[Sample]:
        return await self._reader.read(await self._reader.rule(evaluated, beside), beside, ())

    async def _evaluated(
        self, samples: Sequence[Sample], only: Sequence[Assignment] | None = None
    ) -> list[Sample]:
        """Live routes also get the built-in check `completed`, and so do others that have an empty reply."""
        assignments, cases = (
            self.inputs.suite.assignments if only is None else only,
            {s.case.id for s in samples},
        )
        routes = self.sources.sides.either_live | {s.case.route for s in samples if s.reply.is_empty}
        own = with_completed([a for a in assignments if a.case.id in cases], routes)
        if not (pairwise := [a for a in own if a.is_preference]):
            return await evaluate(own, samples, self.judges)
        gating = {(a.case.route, a.check.row) for a in pairwise if not a.check.advisory}
        rules = preference_rules(self._config, self.sources.cases, gating) if self._is_whole else {}
        checked = await evaluate([a for a in own if not a.is_preference], samples, self.judges)
        return await Preferences(self.judges, self.inputs.rulings, rules)(pairwise, checked)

    async def confirm(self, samples: Sequence[Sample]) -> list[Sample]:
        """The further samples that the gate asks for, batch by batch, until one has a gap."""
        evaluated: list[Sample] = []
        further: list[Sample] = []
        while not any(sample.gap for sample in further) and (requests := self.wanted([*samples, *further])):
            evaluated += await self._evaluated(await self.replies(requests))
            further = await self._read_further(evaluated, samples)  # A sample's rival may come a batch later.
        return further

    def wanted(self, samples: Sequence[Sample]) -> list[SampleRequest]:
        """The further samples that the gate needs for its next step."""
        cases = {case.id: case for case in self.sources.cases}
        return [SampleRequest(side, cases[case], n) for case, side, n in self._assess(samples).missing]

    def decide(
        self, samples: Sequence[Sample], notes: Sequence[str] = (), habits: Sequence[Habit] = ()
    ) -> Diff:
        golden, assignments = self.inputs.golden, self.inputs.suite.assignments
        diff = diff_of(self._assess(samples), habits)
        diff.dataset, diff.draft = golden.version, golden.draft
        diff.notes = list(dict.fromkeys([*diff.notes, *golden.notes, *notes]))
        diff.notes += parser_notes(self.sources)
        diff.remarks += [note for note in notes if note.endswith(UNUSED)]
        if draw := golden.manifest and golden.manifest.draw:
            diff.remarks += draw.remarks
            diff.monthly_cases = draw.monthly_cases(golden.cases)
        gating = {id(a.check): a for a in assignments if not a.check.advisory}
        diff.judged_checks = sorted({a.check.row for a in gating.values() if any(judged_only([a]))})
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
