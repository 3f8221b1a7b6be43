"""Runs `pairwise` as a preference: on each side's first sample, until the candidate is clearly behind."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from regress_pipeline.checks.check import Score, Subject
from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.checks.types.pairwise import Pairwise
from regress_pipeline.formats import jsontext
from regress_pipeline.gate.preference import PreferenceRule, batch_size
from regress_pipeline.model.pairs import JudgedPair, by_name
from regress_pipeline.model.rulings import PersonsRulings
from regress_pipeline.model.sample import Outcome, Sample

_NOT_JUDGED = Score(True)


class Preferences:
    def __init__(
        self, judges: Judges, people: PersonsRulings, rules: Mapping[tuple[str, str], PreferenceRule]
    ) -> None:
        """`rules` say when to stop, by route and row. On any other row, every case is judged."""
        self._judges, self._people, self._rules = judges, people, rules
        self._pairs: dict[tuple[str, str], JudgedPair] = {}

    async def __call__(self, assignments: Sequence[Assignment], samples: Sequence[Sample]) -> list[Sample]:
        """The samples, the first ones with a further outcome for each of these checks."""
        firsts = await evaluate(assignments, [s for s in samples if s.number == 0], self._judge)
        added = {s.draw: tuple(self._with_pair(s, outcome) for outcome in s.outcomes) for s in firsts}
        return [replace(s, outcomes=s.outcomes + added.get(s.draw, ())) for s in samples]

    def _with_pair(self, sample: Sample, outcome: Outcome) -> Outcome:
        """A case that was not judged is unscored."""
        pair = self._pairs.get((sample.case.id, outcome.check))
        status = "unscored" if pair and pair.orders is None and outcome.status == "passed" else outcome.status
        if status == "failed" and outcome.reason:  # The reason is of the order that has this reply first.
            other = "baseline" if sample.side == "candidate" else "candidate"
            reason = by_name(outcome.reason, f"the {sample.side}", f"the {other}")
            findings = [found._replace(sentence=reason) for found in outcome.findings]
            outcome = replace(outcome, reason=reason, findings=findings)
        return replace(outcome, status=status, is_preference=True, pair=pair)

    async def _judge(self, subjects: Sequence[Subject]) -> list[Score]:
        rows: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, subject in enumerate(subjects):
            rows[subject.case.route, subject.check.row][subject.case.id].append(number)
            if subject.side == "candidate" and subject.other is not None:
                self._pairs[subject.case.id, subject.check.row] = _pair_of(subject)
        # By a hash, as a dataset may be sorted by topic or by length.
        waiting = {row: sorted(cases, key=jsontext.digest) for row, cases in rows.items()}
        outcomes = [_NOT_JUDGED] * len(subjects)
        while waiting:
            batch = []
            for row, left in waiting.items():
                size = batch_size(len(rows[row])) if row in self._rules else len(left)
                batch += [number for case in left[:size] for number in rows[row][case]]
                del left[:size]
            for number, outcome in zip(batch, await self._judges([subjects[n] for n in batch]), strict=True):
                outcomes[number], subject = outcome, subjects[number]
                pair = self._pairs.get((subject.case.id, subject.check.row))
                if pair and subject.side == "candidate" and outcome.findings:
                    pair.orders = outcome.findings[0].actual
            # A judge that is down is not asked again. One that only counts its calls is asked them all.
            broke = any(outcome.passed is None for outcome in outcomes)
            waiting = {
                row: left
                for row, left in waiting.items()
                if left and (not self._judges.buys if broke else self._is_open(row, list(rows[row])))
            }
        return outcomes

    def _is_open(self, row: tuple[str, str], cases: Sequence[str]) -> bool:
        rule, pairs = self._rules.get(row), [p for case in cases if (p := self._pairs.get((case, row[1])))]
        tally = Counter(pair.result(self._people) for pair in pairs)
        return (
            rule is None
            or rule.standing(tally["win"], tally["loss"], len(pairs) - tally[None], len(pairs)) == "open"
        )


def _pair_of(subject: Subject) -> JudgedPair:
    assert isinstance(subject.check, Pairwise) and subject.other is not None
    return JudgedPair.of(subject.case, subject.check.shown(subject.reply), subject.check.shown(subject.other))
