"""Check results arranged as the gate reads them: by row, then by case, with the two sides paired."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from operator import countOf
from typing import TYPE_CHECKING

from regress_pipeline.replay.reply import SIDES, Side
from regress_pipeline.storage.database import connect, sql_file

if TYPE_CHECKING:
    import pyarrow as pa

Samples = dict[int, bool | None]
"""Whether each sample passed, by its number. None is an error."""

_NONE = Fraction()


@dataclass(slots=True)
class Pair:
    """One case on one row."""

    baseline: Samples = field(default_factory=dict)
    candidate: Samples = field(default_factory=dict)
    reasons: dict[tuple[Side, int], str] = field(default_factory=dict)

    def of(self, side: Side) -> Samples:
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

    def only(self, cases: Iterable[str]) -> "Row":
        return Row(
            self.route, self.check, self.advisory, {c: self.cases[c] for c in cases if c in self.cases}
        )

    def without_gains(self, cases: Collection[str]) -> dict[str, Pair]:
        """Its pairs, where those of these cases that the baseline failed at first count as unchanged."""
        failed = (c for c in cases if c in self.cases and self.cases[c].baseline.get(0) is False)
        return self.cases | {c: Pair(self.cases[c].candidate, self.cases[c].candidate) for c in failed}

    def rate(self, side: Side) -> Fraction:
        """The mean over cases, so that a case with more samples weighs no more than another."""
        shares = Counter((pair.passes(side), len(pair.of(side))) for pair in self.cases.values())
        total = sum((Fraction(*share) * cases for share, cases in shares.items()), Fraction())
        return total / max(1, len(self.cases))


def read_rows(results: "pa.Table") -> list[Row]:
    rows: dict[tuple[str, str], Row] = {}
    with connect() as db:
        db.register("results", results)
        outcomes = db.execute(sql_file(__package__, "outcomes.sql")).fetchall()
    for route, check, advisory, case_id, side, sample, scored, passed, reasons in outcomes:
        row = rows.get((route, check)) or rows.setdefault((route, check), Row(route, check, advisory))
        pair = row.cases.get(case_id) or row.cases.setdefault(case_id, Pair())
        if scored:
            pair.of(side)[sample] = passed
        if reasons:
            pair.reasons[side, sample] = "; ".join(sorted(set(reasons)))
    for row in rows.values():
        row.unscored = [
            case_id for case_id, pair in row.cases.items() if not (pair.baseline and pair.candidate)
        ]
        for case_id in row.unscored:
            del row.cases[case_id]
    return list(rows.values())


def every_check(rows: Iterable[Row]) -> Row:
    """One more row, across all routes, that a sample passes only if it passes every gating check."""
    overall = Row("all routes", "every check", advisory=False)
    for row in rows:
        for case_id, pair in () if row.advisory else row.cases.items():
            merged = overall.cases.get(case_id) or overall.cases.setdefault(case_id, Pair())
            for side in SIDES:
                samples = merged.of(side)
                for number, passed in pair.of(side).items():
                    so_far = samples.get(number, True)
                    samples[number] = None if None in (so_far, passed) else so_far and passed
    return overall
