"""Whether a drop is real: a pure function from the results so far to a decision, or the samples it needs.

It reads samples by their numbers, and ignores any that it did not ask for. The same stored replies
therefore always give the same decision. docs/gate.md says why; docs/benchmarks.md measures it.

1. Screen, on one sample a side. A row is a suspect if its falls alone exceed its allowance.
2. Glance at the cases that fell. If they do not fall again, skip to 5.
3. Confirm on fresh samples of all that changed, by an exact test stratified by case. Suspects share a level.
4. Settle, with more samples, a case that differs starkly or a loss within one case of the threshold.
5. Widen to the whole row, if nothing has failed and every case may be slightly worse.
6. Watch each critical case, if still nothing has failed, in up to three further looks.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from math import sqrt
from typing import Literal

from msgspec import Struct

from regress_pipeline.gate.evidence import Pair, Row
from regress_pipeline.gate.statistics import Table, sign_test, stratified_test
from regress_pipeline.model.diff import ALL_COMPARISONS
from regress_pipeline.model.reply import SIDES, Side
from regress_pipeline.model.sample import Draw

GLANCE = range(1, 3)
CONFIRM = range(1, 6)
CONFIRM_AGAINST_RECORD = range(1, 9)
ALL_FRESH = range(1, 14)
WIDEN = (range(3), range(6))
WATCH = range(6)
WATCH_AGAIN = ((range(6, 18), 0.3), (range(6, 30), 0.05), (range(6, 46), 0.0))
"""The fresh samples of a critical case at each look, and the test's result above which it is the last."""
CRITICAL_ON_RECORD = 32
"""The samples of a critical case that a baseline of record needs, to show a fall from always to half."""

_OVERWHELMING = 1e-8
_CONFIRMED = 0.01
_STARK_CONFIRMED = 0.001
_STARK_AGAINST_RECORD = 0.002
_STARK_GAP = Fraction(4, 5)
_CLOSE = 1
"""A net loss within this many cases of the threshold is measured again."""
_LOPSIDED = 0.05
_WORTH_WIDENING_AGAIN = 0.15
_WIDENED = 0.002
_WATCHED = 0.005
_OFTEN_FAILS = Fraction(1, 3)
_STEADY = Fraction(1, 2)
"""A case has changed, and is not merely flaky, if its share of passes moved by this much."""
_BEYOND_CHURN, _WITHIN_CHURN = 2.2, 0.6
"""Standard deviations of churn by which a net loss exceeds its allowance: to fail, and still to pass."""
_ONE_BEHAVIOUR = 0.05
_UNEVEN = 0.001

Conclusion = Literal["confirmed", "threshold", "cleared"]
"""A drop that samples confirmed; one that the threshold alone judged; or no drop that counts."""

Take = Callable[[Iterable[str], range, Sequence[Side]], bool]


class Claim(Struct, frozen=True, eq=False):
    """That a row dropped by more than `allowed`, as a share of its cases."""

    row: Row
    allowed: Fraction
    pooled: bool = False
    """It spans every check, so that some of its cases flip down in nearly every run."""
    chosen_among: int = 1
    """It is the worst of so many by the first samples, which therefore count for that much less."""
    critical: bool = False
    """It is about one case, which must not even start to fail now and then."""
    churns: bool = False
    """A referee counts its gains, so that two equal models would each win some cases."""
    is_behaviour: bool = False
    """It is about a part of a route, which fails only if its losses outnumber its gains beyond chance."""
    settled: Collection[str] = ()
    """Cases whose first samples a person has ruled on, which no further sample can overrule."""

    @property
    def tolerated(self) -> Fraction:
        return self.allowed * len(self.row.cases)


class Decision(Struct):
    wanted: set[Draw] = set()
    """The samples that the decision rests on, or is waiting for, beyond the screen."""
    findings: dict[Claim, Conclusion] = {}
    unsettled: set[str] = set()
    """Critical cases that look worse, against a record that has too few samples to tell."""
    doubts: dict[Claim, int] = {}
    """Claims that were cleared only because their loss could be churn, and how many more cases would tell."""
    pending: bool = False
    """Some wanted samples are missing, and the claims that need them have no finding yet."""


def decide(
    claims: Sequence[Claim],
    not_resampled: Collection[str],
    has: Callable[[Draw], bool],
    on_record: Mapping[str, int],
    no_gain: Collection[str] = (),
    conversation_of: Mapping[str, str] | None = None,
    lifted: Mapping[str, Collection[str]] | None = None,
) -> Decision:
    """`has` says whether a sample is at hand.

    For the cases `on_record`, the baseline has that many samples, and only the candidate gets fresh ones.
    Passing a case in `no_gain` that the baseline fails must not make up for a regression on another.
    Turns of one conversation are not independent, so tests across cases count conversations.
    `lifted` has, by case, the checks that the candidate failed until a person ruled.
    """
    decision = Decision()

    def take(cases: Iterable[str], samples: range, sides: Sequence[Side]) -> bool:
        """A record's samples cost nothing, so a case that is looked at again gets them all."""
        draws = {
            (case, side, number)
            for case in cases
            for side in sides
            for number in (range(on_record[case]) if side == "baseline" and case in on_record else samples)
        }
        decision.wanted |= draws
        decision.pending |= not (complete := all(map(has, draws)))
        return complete

    trials = [
        _Trial(claim, claim.row.without_gains(no_gain), not_resampled, take, on_record, conversation_of or {})
        for claim in claims
    ]
    suspects = [trial for trial in trials if trial.is_suspect]
    decision.findings = {trial.claim: "cleared" for trial in trials if not trial.is_suspect}
    for trial in suspects:
        if finding := trial.confirm(_CONFIRMED / len(suspects), lifted or {}):
            decision.findings[trial.claim] = finding
    if decision.pending:
        return decision

    already_failed = set(decision.findings.values()) != {"cleared"}
    rows = sum(len(claim.row.cases) > 1 and not claim.is_behaviour for claim in claims)
    for trial in suspects:
        if decision.findings[trial.claim] == "cleared" and trial.may_be_diffuse:
            if already_failed:  # More samples could not change the verdict.
                decision.findings[trial.claim] = "threshold" if trial.is_lopsided else "cleared"
            elif finding := trial.widen(_WIDENED / rows):
                decision.findings[trial.claim] = finding
            else:
                del decision.findings[trial.claim]
    decision.doubts = {trial.claim: trial.cases_to_tell for trial in suspects if trial.cases_to_tell}
    if not decision.pending and set(decision.findings.values()) == {"cleared"}:
        _watch([trial for trial in trials if trial.claim.critical], decision)
    return decision


def _watch(trials: Sequence["_Trial"], decision: Decision) -> None:
    """A critical case that fails only sometimes would slip through a screen of one sample."""
    wavers = [trial.wavers() for trial in trials]
    suspects = [trial for trial, found in zip(trials, wavers, strict=True) if found]
    for trial in trials if decision.pending else suspects:
        finding = None if None in wavers else trial.watch(_WATCHED / len(suspects), decision.unsettled)
        if finding:
            decision.findings[trial.claim] = finding
        else:
            del decision.findings[trial.claim]


class _Trial:
    """One claim's way through the steps. A step gives None while it waits for samples."""

    def __init__(
        self,
        claim: Claim,
        pairs: Mapping[str, Pair],
        not_resampled: Collection[str],
        take: Take,
        on_record: Mapping[str, int],
        conversation_of: Mapping[str, str],
    ) -> None:
        self.claim, self._take, self._pairs, self._on_record = claim, take, pairs, on_record
        self._conversation_of = conversation_of
        fixed = {*not_resampled, *claim.settled} if claim.settled else not_resampled
        self._live = [case for case in self._pairs if case not in fixed]
        flips = [
            (case, self._pairs[case].baseline.get(0), self._pairs[case].candidate.get(0))
            for case in self._live
        ]
        self._down = [case for case, before, after in flips if before and after is False]
        self._up = [case for case, before, after in flips if after and before is False]
        # What the cases that cannot be sampled again have lost is certain, and uses up the allowance.
        self._certain = {case: loss for case, pair in pairs.items() if case in fixed and (loss := pair.loss)}
        self._room = claim.tolerated - sum(self._certain.values())
        self._screened = dict.fromkeys(self._down, Fraction(1)) | dict.fromkeys(self._up, Fraction(-1))
        self._net = len(self._down) - len(self._up)
        self.is_suspect = (self._net if claim.pooled else len(self._down)) > self._room
        if claim.is_behaviour:
            lost = self._certain | dict.fromkeys(self._down, Fraction(1))
            self.is_suspect &= self._is_one_sided(lost, _ONE_BEHAVIOUR)
        self.cases_to_tell = 0
        self._has_one_sample = bool(self._down) and all(on_record.get(case) == 1 for case in self._down)
        self._is_churn = False

    @property
    def is_lopsided(self) -> bool:
        return self._net > self._room and self._is_screened_below(_LOPSIDED)

    def _is_screened_below(self, chance: float) -> bool:
        return self._is_one_sided(self._screened, chance)

    def _is_one_sided(self, losses: Mapping[str, Fraction], chance: float) -> bool:
        moved = self._by_conversation(losses)
        down = sum(loss > 0 for loss in moved)
        return sign_test(down, len(moved) - down) < Fraction(chance) / self.claim.chosen_among

    def _by_conversation(self, losses: Mapping[str, Fraction]) -> list[Fraction]:
        """The net loss of each conversation that changed."""
        net: dict[str, Fraction] = defaultdict(Fraction)
        for case, loss in losses.items():
            net[self._conversation_of.get(case, case)] += loss
        return [loss for loss in net.values() if abs(loss) >= _STEADY]

    def _weighed(self, finding: Conclusion, losses: Mapping[str, Fraction]) -> Conclusion:
        """A loss that is real on these cases, set against what two equal models would show on any.

        Between those, gains and losses are alike, so the gains give the standard deviation of the net loss.
        """
        losses = {**self._certain, **losses}
        if self.claim.is_behaviour:
            return finding if self._is_one_sided(losses, _ONE_BEHAVIOUR) else "cleared"
        if not self.claim.churns:
            return finding
        excess = float(sum(losses.values()) - self.claim.tolerated)
        churn = sqrt(2 * sum(loss**2 for loss in self._by_conversation(losses) if loss < 0))
        if not churn or excess > _BEYOND_CHURN * churn:
            return finding
        self._is_churn = True
        if excess > _WITHIN_CHURN * churn:
            self.cases_to_tell = int(len(self._pairs) * ((_BEYOND_CHURN * churn / excess) ** 2 - 1)) + 1
        return "cleared"

    @property
    def may_be_diffuse(self) -> bool:
        """The screen is lopsided, or cases fell that the baseline goes on passing, unlike flaky ones."""
        if self._is_churn or self.claim.is_behaviour or self._has_one_sample:
            return False
        if self.is_lopsided:
            return True
        steady = [case for case in self._down if all(self._pairs[case].baseline.get(n) for n in GLANCE)]
        return not self.claim.pooled and self._net > 0 and len(steady) > self._room + 1

    def confirm(self, alpha: float, lifted: Mapping[str, Collection[str]]) -> Conclusion | None:
        """On fresh samples alone, since the first ones chose the cases."""
        down, flipped, room = self._down, self._down + self._up, self._room
        if room < 0:
            return self._weighed("threshold", self._screened) if self._net > room else "cleared"
        if self._has_one_sample:
            return self._against_one_sample()
        # To excuse some of an overwhelming number of changes does not make flakes of the rest.
        is_whole = self.claim.pooled or self.claim.row.check == ALL_COMPARISONS
        own = (c for c in self._live if c in lifted and (is_whole or self.claim.row.check in lifted[c]))
        is_overwhelming = self._is_one_sided(self._screened | dict.fromkeys(own, Fraction(1)), _OVERWHELMING)
        if self._net > 2 * room and is_overwhelming and self._is_screened_below(_STARK_CONFIRMED):
            return "confirmed"
        if not self._take(down, GLANCE, SIDES):
            return None
        if sum(max(Fraction(), self._loss([case], GLANCE)) for case in down) <= room:
            return "cleared"
        against_record = any(case in self._on_record for case in down)
        fresh = CONFIRM_AGAINST_RECORD if against_record else CONFIRM
        if not self._take(flipped, fresh, SIDES):
            return None
        loss, real = self._loss(flipped, fresh), self._chance(down, fresh) < alpha
        if against_record:  # It has no more samples to settle a stark case with, so each is tested alone.
            least = min(self._chance([case], fresh) for case in down)
            real, stark = real or least * len(down) < _STARK_AGAINST_RECORD, []
        else:
            stark = [] if real else [case for case in down if self._loss([case], fresh) >= _STARK_GAP]
        if loss + _CLOSE <= room or not (real or stark):
            return "cleared"
        unsure = [case for case in flipped if self._is_mixed(case, fresh)] if loss <= room + _CLOSE else []
        further = range(fresh.stop, ALL_FRESH.stop)
        if not self._take(stark + unsure, further, SIDES):
            return None
        real = real or self._chance(stark, further) < _STARK_CONFIRMED
        loss += self._loss(unsure, ALL_FRESH) - self._loss(unsure, fresh)
        if not (real and loss > room):
            return "cleared"
        return self._weighed(
            "confirmed", {c: self._loss([c], ALL_FRESH if c in unsure else fresh) for c in flipped}
        )

    def _against_one_sample(self) -> Conclusion | None:
        """As with the log, which cannot show that production was flaky. So a change counts if it is steady.

        Where a check only compares with the log, production's own slips look like losses, and nothing is a
        gain. An equal candidate slips as often, so those that it never repeats stand in for the gains.
        """
        down, room, has_gains = self._down, self._room, self.claim.churns or not self.claim.row.compares
        if has_gains and self._net > room and self._is_screened_below(_UNEVEN):
            return self._weighed("confirmed", self._screened)
        if not self._take(down, GLANCE, SIDES):
            return None
        stay, back = (self._always(passes, down, GLANCE) for passes in (False, True))
        offsets = self._up if has_gains else self._up + back
        if len(stay) - len(offsets) > 2 * room and sign_test(len(stay), len(offsets)) < _OVERWHELMING:
            return "confirmed"
        others = len(stay) + len(self._up)
        slips_more = len(back) - others > room and sign_test(len(back), others) < _UNEVEN
        if slips_more and not (has_gains or self.claim.is_behaviour):
            return "confirmed"
        for samples in (CONFIRM, ALL_FRESH):
            if len(stay) > room and not self._take(stay, samples, SIDES):
                return None
            if len(stay := self._always(False, stay, samples)) <= room:
                return "cleared"
        for samples in (GLANCE, CONFIRM, ALL_FRESH):
            if not self._take(offsets, samples, SIDES):
                return None
            offsets = self._always(True, offsets, samples)
        losses = dict.fromkeys(stay, Fraction(1)) | dict.fromkeys(offsets, Fraction(-1))
        return self._weighed("confirmed", losses) if len(stay) - len(offsets) > room else "cleared"

    def _always(self, passes: bool, cases: list[str], samples: range) -> list[str]:
        """Those on which no sample says otherwise."""
        return [c for c in cases if (not passes) not in map(self._pairs[c].candidate.get, samples)]

    def widen(self, alpha: float) -> Conclusion | None:
        """For a small loss on every case, which no handful of cases would show again."""
        for samples in WIDEN:
            if not self._take(self._live, samples, SIDES):
                return None
            chance = self._chance(self._live, samples)
            if chance >= _WORTH_WIDENING_AGAIN or self._loss(self._live, samples) <= self._room:
                break
            if chance < Fraction(alpha) / self.claim.chosen_among:
                return self._weighed("confirmed", {case: self._loss([case], samples) for case in self._live})
        return "cleared"

    def wavers(self) -> bool | None:
        """Whether the candidate fails any of a few samples. Only then can the baseline's matter."""
        if not self._take(self._live, WATCH, ["candidate"]):
            return None
        return any(self._pairs[case].candidate.get(n) is False for case in self._live for n in WATCH)

    def watch(self, alpha: float, unsettled: set[str]) -> Conclusion | None:
        """The candidate's first samples chose the case, so the test leaves them out. The baseline's count."""
        (case,) = self._live
        if not self._take([case], WATCH, SIDES):
            return None
        a, m, b, n = self._table(case, WATCH)
        if a * n <= b * m:
            return "cleared"
        for fresh, worth_going_on in WATCH_AGAIN:
            if not self._take([case], fresh, SIDES):
                return None
            (a, m), (b, n) = self._table(case, range(fresh.stop))[:2], self._table(case, fresh)[2:]
            if (chance := stratified_test([(a, m, b, n)])) < alpha / len(WATCH_AGAIN):
                return "confirmed"
            too_few = self._on_record.get(case, CRITICAL_ON_RECORD) < CRITICAL_ON_RECORD and a == m
            if chance > worth_going_on and not (too_few and n - b >= _OFTEN_FAILS / 2 * n):
                break
        if too_few and n - b >= _OFTEN_FAILS * n > 0:
            unsettled.add(case)
        return "cleared"

    def _chance(self, cases: list[str], samples: range) -> float:
        return stratified_test(self._table(case, samples) for case in cases)

    def _loss(self, cases: list[str], samples: range) -> Fraction:
        tables = (self._table(case, samples) for case in cases)
        return sum((Fraction(a * n - b * m, m * n) for a, m, b, n in tables if a * n != b * m), Fraction())

    def _is_mixed(self, case: str, fresh: range) -> bool:
        """By the samples so far, so that later ones cannot change what was asked for."""
        a, m, b, n = self._table(case, range(fresh.stop))
        return 0 < a < m or 0 < b < n

    def _table(self, case: str, samples: range) -> Table:
        pair = self._pairs[case]
        baseline_samples = range(samples.start, self._on_record.get(case, samples.stop))
        before = [pair.baseline[n] for n in baseline_samples if pair.baseline.get(n) is not None]
        after = [pair.candidate[n] for n in samples if pair.candidate.get(n) is not None]
        return before.count(True), len(before), after.count(True), len(after)
