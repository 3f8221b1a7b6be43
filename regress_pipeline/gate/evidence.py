"""Samples' outcomes arranged as the gate reads them: by row, then by case, with the two sides paired."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from fractions import Fraction
from functools import cache
from operator import countOf

from msgspec import Struct

from regress_pipeline.grouping import grouped
from regress_pipeline.model.diff import CONTROL
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import SIDES, Side
from regress_pipeline.model.sample import Outcome, Sample

Passes = dict[int, bool | None]
"""Whether each sample passed, by its number. None is an error."""

_NONE = Fraction()

_Outcomes = tuple[tuple[Side, int, tuple[Outcome, ...]], ...]
"""Of one case: each sample's side, number and outcomes. Most cases have theirs in common with others."""


class Pair(Struct, eq=False):
    """One case on one row. Cases with the same results may share one, so that it is judged once."""

    baseline: Passes = {}
    candidate: Passes = {}
    reasons: dict[tuple[Side, int], str] = {}
    findings: dict[tuple[Side, int], list[Finding]] = {}

    def of(self, side: Side) -> Passes:
        return self.baseline if side == "baseline" else self.candidate

    def passes(self, side: Side) -> int:
        return countOf(self.of(side).values(), True)

    def share(self, side: Side) -> Fraction:
        """An errored sample stays in the denominator, so an outage can never raise a rate."""
        return Fraction(self.passes(side), len(self.of(side)))

    def is_mixed(self, side: Side) -> bool:
        return {True, False} <= set(self.of(side).values())

    @property
    def errored(self) -> bool:
        return None in self.baseline.values() or None in self.candidate.values()

    @property
    def loss(self) -> Fraction:
        return _NONE if self.baseline == self.candidate else self.share("baseline") - self.share("candidate")


class Row(Struct):
    route: str
    check: str
    advisory: bool
    cases: dict[str, Pair] = {}
    unscored: list[str] = []
    """Cases that left n, as a tool loop stopped before there was a text to check."""
    compares: bool = True
    """All its checks are comparison checks."""
    is_preference: bool = False
    """It is gated on its win rate, and takes no part in any other rule."""
    part_of: str | None = None
    """Set on one check of a shared row, which is shown apart where the others would hide its losses."""
    reads: bool = False
    """One of its checks reads what replies say."""
    usual_rate: float = 0
    """Above 0 for a floor: the share of cases on which even a good model may trip it."""

    def add(self, case: str, pair: Pair) -> None:
        if pair.baseline and pair.candidate:
            self.cases[case] = pair
        else:
            self.unscored.append(case)

    def only(self, cases: Iterable[str]) -> "Row":
        kept = {case: self.cases[case] for case in cases if case in self.cases}
        return Row(self.route, self.check, self.advisory, kept, [], self.compares, usual_rate=self.usual_rate)

    def where(self, holds: Callable[[Pair], object]) -> dict[str, Pair]:
        found = set(filter(holds, set(self.cases.values())))
        return {case: pair for case, pair in self.cases.items() if pair in found} if found else {}

    @property
    def changed(self) -> dict[str, Pair]:
        return self.where(lambda pair: pair.loss and not pair.errored)

    @property
    def errored(self) -> dict[str, Pair]:
        return self.where(lambda pair: pair.errored)

    def without_gains(self, cases: Collection[str]) -> dict[str, Pair]:
        """Its pairs, where those of these cases that the baseline failed at first count as unchanged."""
        failed = (c for c in cases if c in self.cases and self.cases[c].baseline.get(0) is False)
        return self.cases | {c: Pair(self.cases[c].candidate, self.cases[c].candidate) for c in failed}

    def rate(self, side: Side) -> Fraction:
        """The mean over cases, so that a case with more samples weighs no more than another."""
        total = sum((pair.share(side) * cases for pair, cases in Counter(self.cases.values()).items()), _NONE)
        return total / max(1, len(self.cases))


def read_rows(samples: Iterable[Sample]) -> list[Row]:
    """A row for each route and check name, in that order, and then the checks that are shown apart."""
    by_case = grouped(((s.case.route, s.case.id), (s.side, s.number, s.outcomes)) for s in samples)
    by_check, cases = cache(_by_check), defaultdict[tuple[str, str], dict[str, _OnRow]](dict)
    for (route, case_id), own in sorted(by_case.items()):
        for check, found in by_check(tuple(own)).items():
            cases[route, check][case_id] = found
    rows = [(_row(route, check, own), own) for (route, check), own in sorted(cases.items())]
    return [row for row, _ in rows] + [part for row, own in rows for part in _parts(row, own)]


class _OnRow:
    """One case's outcomes on one row. Several checks may share the row, and keep their order."""

    def __init__(self, by_sample: dict[tuple[Side, int], list[Outcome]]) -> None:
        self._by_sample = dict(sorted(by_sample.items()))
        self.outcomes = [outcome for own in self._by_sample.values() for outcome in own]
        self.checks = len(by_sample[max(by_sample)])
        self.pair = self.pair_of(slice(None))

    def pair_of(self, checks: slice) -> Pair:
        """A sample passes only if all these checks do."""
        pair = Pair()
        for (side, number), outcomes in self._by_sample.items():
            scored = [outcome for outcome in outcomes[checks] if outcome.status != "unscored"]
            if statuses := {outcome.status for outcome in scored}:
                pair.of(side)[number] = None if "errored" in statuses else "failed" not in statuses
            if found := {outcome.reason: outcome.findings for outcome in scored if outcome.reason}:
                pair.reasons[side, number] = "; ".join(sorted(found))
                pair.findings[side, number] = [each for why in sorted(found) for each in found[why]]
        return pair

    def hidden(self) -> list[int]:
        """The checks that only the candidate fails, where the baseline fails the row for another."""
        before, after = ([o.status for o in self._by_sample.get((side, 0), [])] for side in SIDES)
        both = enumerate(zip(before, after, strict=False))
        return [place for place, statuses in both if statuses == ("passed", "failed") and "failed" in before]


def _by_check(samples: _Outcomes) -> dict[str, _OnRow]:
    found: dict[str, dict[tuple[Side, int], list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for side, number, outcomes in samples:
        for outcome in outcomes:
            if outcome.status != "not_applicable" and outcome.type != CONTROL:
                found[outcome.check][side, number].append(outcome)
    return {check: _OnRow(by_sample) for check, by_sample in found.items()}


def _row(route: str, check: str, cases: dict[str, _OnRow]) -> Row:
    distinct = set(cases.values())
    outcomes = [outcome for own in distinct for outcome in own.outcomes]
    row = Row(
        route,
        check,
        advisory=any(outcome.advisory for outcome in outcomes),
        compares=all(outcome.compares for outcome in outcomes),
        is_preference=any(outcome.is_preference for outcome in outcomes),
        reads=any(outcome.reads for outcome in outcomes),
        usual_rate=max(min(outcome.usual_rate for outcome in own.outcomes) for own in distinct),
    )
    for case_id, own in cases.items():
        row.add(case_id, own.pair)
    return row


def _parts(row: Row, cases: dict[str, _OnRow]) -> Iterator[Row]:
    for place in sorted({place for own in set(cases.values()) for place in own.hidden()}):
        part = Row(row.route, f"{row.check} #{place + 1}", row.advisory, compares=row.compares)
        part.part_of, part.usual_rate = row.check, row.usual_rate
        for case_id in row.cases:
            if place < cases[case_id].checks:
                part.add(case_id, cases[case_id].pair_of(slice(place, place + 1)))
        yield part


def every_check(rows: Iterable[Row], route: str = "all routes", check: str = "every check") -> Row:
    """One more row, that a sample passes only if it passes every gating one of these."""
    pairs = grouped(
        item for row in rows if not (row.advisory or row.is_preference) for item in row.cases.items()
    )
    merged = cache(_merged)
    return Row(route, check, False, {case: merged(*own) for case, own in pairs.items()})


def _merged(*pairs: Pair) -> Pair:
    merged = Pair()
    for pair in pairs:
        for side in SIDES:
            samples = merged.of(side)
            for number, passed in pair.of(side).items():
                so_far = samples.get(number, True)
                samples[number] = None if None in (so_far, passed) else so_far and passed
    return merged
