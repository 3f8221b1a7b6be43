"""Puts every reply that differs to the referee, so that no part of one goes unread.

A reply that fails a comparison check is a change, and gets a ruling. Any other reply of the candidate's is
read against the baseline's, which gives both an outcome on the rows `words` and `preference`.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from regress_pipeline.checks.judges.controls import controls
from regress_pipeline.checks.judges.question import NoGrade
from regress_pipeline.checks.judges.referee import Heard, Hearing, Referee, agreed
from regress_pipeline.config.schema import Config
from regress_pipeline.formats.differences import Difference
from regress_pipeline.model.actions import Compared
from regress_pipeline.model.answers import answer_key, label_moved, production_answer
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import CONTROL, PREFERENCE, WORDS
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.pairs import JudgedPair
from regress_pipeline.model.reply import Reply, Side
from regress_pipeline.model.rulings import PersonsRulings, Ruling, accepts_change, change_keys
from regress_pipeline.model.sample import Draw, Outcome, OutcomeStatus, Sample
from regress_pipeline.model.scale import scale_moved
from regress_pipeline.model.transcript import Transcript

_READ_TEXT = ("fields", "equals")


def _outcome(
    row: str, status: OutcomeStatus, fault: Finding | None = None, pair: JudgedPair | None = None
) -> Outcome:
    reason, findings = fault and fault.sentence, [fault] if fault and status == "failed" else ()
    is_preference = row == PREFERENCE
    return Outcome(
        row, row, row == CONTROL, False, row == WORDS, 0, status, reason, findings, is_preference, pair
    )


_ALIKE, _NO_WORDS = _outcome(WORDS, "passed"), _outcome(WORDS, "not_applicable")
_TIE = _outcome(PREFERENCE, "passed", pair=JudgedPair(key="", reversed_key="", longer=None, orders=[]))


class _Words(NamedTuple):
    """A candidate's sample whose words are to be read."""

    hearing: Hearing
    pair: JudgedPair
    against_baseline: bool
    """If not, production's reply stands in for a baseline's that is a change or was cut short."""


class Reader:
    def __init__(
        self, config: Config, referee: Referee, people: PersonsRulings, critical: Collection[str]
    ) -> None:
        self._config, self._referee, self._people, self._critical = config, referee, people, critical

    async def rule(self, samples: Sequence[Sample], beside: Sequence[Sample] = ()) -> list[Sample]:
        """The samples, each change with its ruling. Their rivals may be among those `beside` them."""
        ruled, hearings, rivals = list(samples), {}, _Rivals([*beside, *samples])
        for place, sample in enumerate(samples):
            if not sample.differences or sample.transcript.unfinished is not None:
                continue  # A reply that was cut short is no answer that anyone could accept.
            case, key = sample.case, self._key(sample)
            ruled[place] = replace(sample, ruling=Ruling(key))
            is_left = case.id in self._critical or key in self._people.by_answer
            if self._config.referee_of(case.route) and not is_left:
                rival = rivals.of(sample) if sample.side == "candidate" else None
                old = _reference(case, rival)
                names = f"the {sample.side}", "the baseline" if rival and old is rival.reply else "production"
                hearings[place] = key, Hearing(case, sample.reply, old, names=names)
        heard = await self._referee([hearing for _, hearing in hearings.values()])
        for (place, (key, hearing)), opinions in zip(hearings.items(), heard, strict=True):
            ruled[place] = replace(ruled[place], ruling=self._ruling(key, hearing, opinions))
        return ruled

    def _key(self, sample: Sample) -> str:
        in_text = any(outcome.type in _READ_TEXT for outcome in sample.differences)
        compared = Compared.of(sample.case, self._config)
        return self._people.key_among(change_keys(compared, sample.transcript, in_text=in_text))

    def _ruling(self, key: str, hearing: Hearing, heard: Heard) -> Ruling:
        if isinstance(heard, NoGrade):
            return Ruling(key, None, str(heard), "failed")
        opinion = agreed(heard)
        if opinion.ruling != "worse" and any(each.ruling == "worse" for each in heard):
            return Ruling(
                key, None, "the referee called it a loss in one order, but not in the other", "orders"
            )
        if opinion.ruling == "same":
            case, (old, new) = hearing.case, self._actions(hearing)
            if moved := label_moved(case, self._config.route(case.route), old, new):
                return Ruling(key, None, f"the referee cannot excuse a change of label ({moved})", "label")
            if moved := scale_moved(old, new):
                return Ruling(key, None, _scale_fault(moved).sentence, "label")
        return Ruling(
            key, opinion.ruling, opinion.fault.sentence if opinion.ruling == "worse" else opinion.reason
        )

    def _actions(self, hearing: Hearing) -> list[Transcript]:
        """The old reply and the new, without their look-ups."""
        compared = Compared.of(hearing.case, self._config)
        replies = hearing.old, hearing.new
        return [Transcript.of(reply.transcript.text, compared.actions(reply.tool_calls)) for reply in replies]

    async def read(
        self, samples: Sequence[Sample], beside: Sequence[Sample], tasted: Collection[str]
    ) -> list[Sample]:
        """The ruled samples, with their outcomes on words, and on the `tasted` routes also on preference."""
        refereed = set(filter(self._config.referee_of, {sample.case.route for sample in samples}))
        if not refereed:
            return list(samples)
        rivals, added = _Rivals([*beside, *samples]), defaultdict[Draw, list[Outcome]](list)
        own = [s for s in samples if s.side == "candidate" and s.case.route in refereed]
        to_read = {s: words for s in own if (words := self._words(s, rivals.of(s)))}
        heard = dict(zip(to_read, await self._referee([w.hearing for w in to_read.values()]), strict=True))
        tasted = {sample.case.route for sample in to_read if sample.number == 0}.intersection(tasted)
        for sample in own:
            if sample in to_read:
                both = self._on_words(to_read[sample], heard[sample])
                liked = _on_preference(to_read[sample], heard[sample])
            else:
                both, liked = [_NO_WORDS if sample.transcript.stopped else _ALIKE] * 2, [_TIE] * 2
            sides: tuple[Side, Side] = ("baseline", "candidate")
            for side, on_words, on_taste in zip(sides, both, liked, strict=True):
                is_tasted = sample.number == 0 and sample.case.route in tasted
                added[sample.case.id, side, sample.number] += (
                    [on_words, on_taste] if is_tasted else [on_words]
                )
        return [replace(s, outcomes=(*s.outcomes, *added[s.draw])) if s.draw in added else s for s in samples]

    def _words(self, sample: Sample, rival: Sample | None) -> _Words | None:
        """None if there is nothing new to read: the reply is the rival's, or its ruling covers all of it."""
        case, new = sample.case, sample.reply
        if rival is None or new.error is not None or rival.reply.error is not None:
            return None
        is_same_change = sample.ruling and rival.ruling and sample.ruling.answer == rival.ruling.answer
        old = rival.reply if is_same_change else _reference(case, rival)
        pair_of = new, old
        if sample.differences:
            # A person's ruling outlasts the wording that they saw, so the words are read apart from it.
            person = sample.ruling and self._people.by_answer.get(sample.ruling.answer)
            compared = Compared.of(case, self._config)
            if not (person and person.ruling == "same" and compared.has_words(new.transcript)):
                return None
            new = Reply(compared.words(new.transcript, old.transcript), context=new.context)
        route = self._config.route(case.route)
        said = [Transcript.of(reply.transcript.text, reply.tool_calls) for reply in (new, old)]
        if said[0] == said[1] or answer_key(case, route, said[0]) == answer_key(case, route, said[1]):
            return None
        pair = JudgedPair.of(case, *(reply.transcript.shown for reply in pair_of))
        return _Words(Hearing(case, new, old), pair, old is rival.reply)

    def _on_words(self, words: _Words, heard: Heard) -> list[Outcome]:
        """The baseline's outcome and the candidate's."""
        if isinstance(heard, NoGrade):
            return [_outcome(WORDS, "errored", Finding("other", str(heard)), words.pair)] * 2
        opinion = agreed(heard)
        ruling, fault = opinion.ruling, opinion.fault
        if ruling == "same" and (moved := scale_moved(*self._actions(words.hearing))):
            ruling, fault = "worse", _scale_fault(moved)
        pair = words.pair.model_copy(update={"ruling": ruling})
        old_fails = ruling == "neither" or (ruling == "better" and words.against_baseline)
        faults = (
            fault._replace(sentence=opinion.reason, actual=None) if old_fails else None,
            None if accepts_change(ruling) else fault,
        )
        return [_outcome(WORDS, "failed" if each else "passed", each, pair) for each in faults]

    async def control(self, cases: Sequence[Case], samples: Sequence[Sample]) -> list[Sample]:
        """The samples, with the outcome of each control on the baseline's first sample of its case."""
        firsts = {s.case.id: s.reply for s in samples if (s.side, s.number) == ("baseline", 0)}

        def reply_to(case: Case) -> Reply | None:
            replies = Reply(production_answer(case)), firsts.get(case.id)
            return next((reply for reply in replies if reply and (reply.output or reply.tool_calls)), None)

        hearings = controls([case for case in cases if self._config.referee_of(case.route)], reply_to)
        found = {
            (hearing.case.id, "baseline", 0): _on_control(heard)
            for hearing, heard in zip(hearings, await self._referee.once(hearings), strict=True)
        }
        return [replace(s, outcomes=(*s.outcomes, found[s.draw])) if s.draw in found else s for s in samples]


class _Rivals:
    """The baseline's samples, to read the candidate's against."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._held: dict[str, dict[int, Sample]] = defaultdict(dict)
        for sample in samples:
            if sample.side == "baseline":
                self._held[sample.case.id][sample.number] = sample

    def of(self, sample: Sample) -> Sample | None:
        """That of the same number. A baseline of record has only so many, which then take turns."""
        held = self._held[sample.case.id]
        if sample.number in held or not held:
            return held.get(sample.number)
        return held[sorted(held)[sample.number % len(held)]]


def _reference(case: Case, rival: Sample | None) -> Reply:
    """The baseline's reply, unless that is itself a change or broke down, and there is production's."""
    if rival and not (rival.differences or rival.reply.error or rival.transcript.unfinished):
        return rival.reply
    production = Reply(production_answer(case))
    return rival.reply if rival and not (production.output or case.expect.tools is not None) else production


def _scale_fault(moved: Difference) -> Finding:
    return Finding("scale", f"the referee cannot excuse a number that moved by a power of ten ({moved})")


def _on_preference(words: _Words, heard: Heard) -> list[Outcome]:
    """A pair that a fault decides counts on `words`, and is a tie here."""
    if isinstance(heard, NoGrade):
        return [_TIE] * 2  # The row `words` has the error.
    is_taste = agreed(heard).ruling in ("same", "neither")
    pair = words.pair.model_copy(update={"orders": [opinion.result for opinion in heard if is_taste]})
    lost = _outcome(PREFERENCE, "failed", Finding("lost-pairwise", heard[0].reason), pair)
    held = _outcome(PREFERENCE, "passed", pair=pair)
    return [lost if pair.judges_result == result else held for result in ("win", "loss")]


def _on_control(heard: Heard) -> Outcome:
    """It is unscored if the referee rejects both replies, which shows nothing."""
    if isinstance(heard, NoGrade):
        return _outcome(CONTROL, "errored", Finding("other", str(heard)))
    if accepts_change(heard[0].ruling):
        return _outcome(CONTROL, "failed", Finding("other", "the referee accepted the reply to another case"))
    return _outcome(CONTROL, "passed" if heard[0].ruling == "worse" else "unscored")
