"""Check results arranged as the gate reads them: by row, then by case, with the two sides paired."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from operator import countOf, itemgetter
from typing import TYPE_CHECKING, Any

from regress_pipeline.model.reply import SIDES, Side
from regress_pipeline.storage.database import query, sql_file

if TYPE_CHECKING:
    import pyarrow as pa

Passes = dict[int, bool | None]
"""Whether each sample passed, by its number. None is an error."""

_NONE = Fraction()


@dataclass(slots=True, eq=False)
class Pair:
    """One case on one row. Cases with the same results may share one, so that it is judged once."""

    baseline: Passes = field(default_factory=dict)
    candidate: Passes = field(default_factory=dict)
    reasons: dict[tuple[Side, int], str] = field(default_factory=dict)
    findings: dict[tuple[Side, int], list[str]] = field(default_factory=dict)
    """As stored, a text for each failed check. Only those of changed cases are ever loaded."""
    checks: int = 1
    """How many share the row."""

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


@dataclass
class Row:
    route: str
    check: str
    advisory: bool
    cases: dict[str, Pair] = field(default_factory=dict)
    unscored: list[str] = field(default_factory=list)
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


def read_rows(results: "pa.Table") -> list[Row]:
    import pyarrow as pa

    rows: dict[tuple[str, str], Row] = {}
    added = {"findings": pa.string(), "compares": pa.bool_(), "reads": pa.bool_(), "usual_rate": pa.float64()}
    for name, kind in added.items():
        if name not in results.schema.names:  # The first release stored no such column.
            results = results.append_column(name, pa.nulls(len(results), kind))
    outcomes = query(sql_file(__package__, "outcomes.sql"), results=results)
    pair_of = cache(_pair)
    shared: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for route, check, advisory, compares, reads, usual_rate, case_id, samples in outcomes:
        row = rows.get((route, check)) or rows.setdefault((route, check), Row(route, check, advisory))
        row.compares &= compares
        row.reads |= reads
        row.usual_rate = max(row.usual_rate, usual_rate)
        row.add(case_id, pair := pair_of(samples))
        if pair.checks > 1:
            shared[route, check][case_id] = samples
    for (route, check), cases in shared.items():
        row = rows[route, check]
        for place in sorted({place for samples in set(cases.values()) for place in _hidden(samples)}):
            rows[route, f"{check} #{place + 1}"] = part = Row(
                route, f"{check} #{place + 1}", row.advisory, compares=row.compares, part_of=check
            )
            part.usual_rate = row.usual_rate
            for case_id, whole in row.cases.items():
                if place < whole.checks:
                    part.add(case_id, pair_of(cases[case_id], place) if case_id in cases else whole)
    return list(rows.values())


def _by_sample(samples: str) -> dict[tuple[Side, int], list[list[Any]]]:
    """Each check's status, reason and findings."""
    results = defaultdict(list)
    for side, sample, *check in json.loads(samples):
        results[side, sample].append(check)
    return results


def _pair(samples: str, place: int | None = None) -> Pair:
    """A sample passes only if every check that shares the row does, or the one in that `place`."""
    pair = Pair()
    for (side, sample), checks in sorted(_by_sample(samples).items()):
        pair.checks = len(checks)
        scored = [c for c in (checks if place is None else checks[place : place + 1]) if c[0] != "unscored"]
        if statuses := {status for status, _, _ in scored}:
            pair.of(side)[sample] = None if "errored" in statuses else "failed" not in statuses
        if found := dict(sorted(((why, found) for _, why, found in scored if why), key=itemgetter(0))):
            pair.reasons[side, sample] = "; ".join(found)
            pair.findings[side, sample] = list(filter(None, found.values()))
    return pair


def _hidden(samples: str) -> list[int]:
    """The checks that only the candidate fails, in a row that the baseline fails too, for another check."""
    results = _by_sample(samples)
    before, after = ([check[0] for check in results[side, 0]] for side in SIDES)
    both = enumerate(zip(before, after, strict=False))
    return [place for place, statuses in both if statuses == ("passed", "failed") and "failed" in before]


def every_check(rows: Iterable[Row], route: str = "all routes", check: str = "every check") -> Row:
    """One more row, that a sample passes only if it passes every gating one of these."""
    pairs = defaultdict(list)
    for row in rows:
        for case_id, pair in () if row.advisory or row.is_preference else row.cases.items():
            pairs[case_id].append(pair)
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
