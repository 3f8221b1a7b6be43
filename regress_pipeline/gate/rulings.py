"""Samples as the rulings leave them. A ruling excuses no contract, and holds for both sides.

This is the one place where rulings take effect: a person's over the referee's on a changed answer, and over
a judge's on a pair of replies.
"""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.config.schema import Config
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import WORDS
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reference import Reference, reference_of
from regress_pipeline.model.rulings import PersonsRulings, Ruling, accepts_change
from regress_pipeline.model.sample import Draw, Outcome, OutcomeStatus, Sample

_STILL_WRONG = Finding("ruled-wrong", "wrong, as production's answer was ruled to be")


class Ruled(Struct):
    samples: list[Sample] = []
    rulings: dict[Draw, Ruling] = {}
    """Of every changed answer on either side, ruled on or not."""
    references: dict[str, Reference] = {}
    """By case."""
    text_unknown: set[Draw] = set()
    """Tool loops that stopped on a call that a ruling does not hold against them."""
    settled: set[str] = set()
    """Cases whose words a person ruled worse. The referee's word on their other samples is void."""
    refereed: set[str] = set()
    """Routes."""
    differing: dict[str, set[str]] = {}
    """By case, the checks on which a first sample is a change."""
    lifted: dict[str, set[str]] = {}
    """Those of them on which the candidate alone differs, and would have lost but for a person's ruling."""

    @property
    def wrong_in_production(self) -> set[str]:
        return {case for case, reference in self.references.items() if reference.fault == "ruled wrong"}

    @property
    def accepted(self) -> set[str]:
        return {case for case, reference in self.references.items() if reference.is_replaced}

    @property
    def unruled_baseline(self) -> set[str]:
        """The cases on which the baseline's first answer is a change with no ruling."""
        return {draw[0] for draw, r in self.rulings.items() if draw[1:] == ("baseline", 0) and not r.kind}


def apply_rulings(
    config: Config,
    cases: Sequence[Case],
    samples: Sequence[Sample],
    people: PersonsRulings,
    critical: Collection[str],
) -> Ruled:
    """Only first samples decide what holds for all, so that later ones cannot change what the screen saw."""
    ruled = Ruled(refereed=set(filter(config.referee_of, {case.route for case in cases})))
    for sample in sorted((sample for sample in samples if sample.ruling), key=lambda sample: sample.draw):
        assert sample.ruling is not None
        ruled.rulings[sample.draw] = _last_word(sample.ruling, people, is_critical=sample.case.id in critical)
        if sample.number == 0:
            ruled.differing.setdefault(sample.case.id, set()).update(o.check for o in sample.differences)
            is_alone = sample.side == "candidate" and (sample.case.id, "baseline", 0) not in ruled.rulings
            if is_alone and ruled.rulings[sample.draw].person and sample.ruling.kind in (None, "worse"):
                ruled.lifted[sample.case.id] = ruled.differing[sample.case.id]
    ruled.settled = {s.case.id for s in samples if people.by_answer and _is_ruled_worse(people, s)}
    firsts = {case: r.kind for (case, _, number), r in ruled.rulings.items() if r.kind and not number}
    for case in cases:  # In `firsts`, the candidate's ruling came last and so stands.
        person = people.on_production(case)
        word = person.ruling if person else firsts.get(case.id)
        ruled.references[case.id] = reference_of(case, config.route(case.route), word)
    has_effect = ruled.rulings or people.by_answer
    ruled.samples = [_after(ruled, people, sample) for sample in samples] if has_effect else list(samples)
    return ruled


def _is_ruled_worse(people: PersonsRulings, sample: Sample) -> bool:
    pairs = (o.pair for o in sample.outcomes if o.type == WORDS and o.pair and sample.number == 0)
    return any((found := pair.persons_result(people)) and found[0] == "loss" for pair in pairs)


def _last_word(referees: Ruling, people: PersonsRulings, *, is_critical: bool) -> Ruling:
    if given := people.by_answer.get(referees.answer):
        return Ruling(referees.answer, given.ruling, given.reason, person=given.author)
    # The case may have been made critical since the referee was asked.
    return Ruling(referees.answer, unruled="critical") if is_critical else referees


def _after(ruled: Ruled, people: PersonsRulings, sample: Sample) -> Sample:
    ruling = ruled.rulings.get(sample.draw)
    is_void = sample.number > 0 and sample.case.id in ruled.settled

    def after(outcome: Outcome) -> Outcome:
        if outcome.type == WORDS and is_void:
            return _now(outcome, "unscored")
        return (
            _of_pair(people, sample, outcome) if outcome.pair else _of_answer(ruled, ruling, sample, outcome)
        )

    outcomes = tuple(map(after, sample.outcomes))
    is_same = ruling is sample.ruling and outcomes == sample.outcomes
    return sample if is_same else replace(sample, outcomes=outcomes, ruling=ruling)


def _of_answer(ruled: Ruled, ruling: Ruling | None, sample: Sample, outcome: Outcome) -> Outcome:
    kind, is_netted = ruling.kind if ruling else None, sample.case.route in ruled.refereed
    if ruling and any(found.kind == "no-final-text" for found in outcome.findings):
        if kind not in (None, "worse"):
            ruled.text_unknown |= set() if outcome.advisory else {sample.draw}
            return _now(outcome, "unscored")
        if is_netted and not outcome.compares:  # The loss is in the netted row, and counts once.
            return _now(outcome, "unscored")
    if outcome.compares and outcome.status == "failed" and accepts_change(kind):
        return _now(outcome, "passed")
    is_wrong = ruled.references[sample.case.id].fault == "ruled wrong" and not accepts_change(kind)
    # Where each row gates by itself, a case that was fixed on one must not make up for a loss on another.
    is_wrong &= is_netted or outcome.check in ruled.differing.get(sample.case.id, [outcome.check])
    if outcome.compares and outcome.status == "passed" and is_wrong:
        return _now(outcome, "failed", _STILL_WRONG)
    return outcome


def _of_pair(people: PersonsRulings, sample: Sample, outcome: Outcome) -> Outcome:
    if not (outcome.pair and (found := outcome.pair.persons_result(people))):
        return outcome
    result, given = found
    if result != ("loss" if sample.side == "candidate" else "win"):
        return _now(outcome, "passed")
    why = f": {given.reason}" if given.reason else ""
    said = f"{given.author} ruled the candidate's reply {'worse' if result == 'loss' else 'better'}{why}"
    return _now(outcome, "failed", Finding("ruled-worse", said))


def _now(outcome: Outcome, status: OutcomeStatus, fault: Finding | None = None) -> Outcome:
    return replace(outcome, status=status, reason=fault and fault.sentence, findings=[fault] if fault else ())
