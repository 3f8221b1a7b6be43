"""The decision on the samples at hand, with those that it still needs."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from regress_pipeline.config.schema import Config
from regress_pipeline.gate.decision import Decision, decide
from regress_pipeline.gate.evidence import Row, read_rows
from regress_pipeline.gate.groups import conversation_of
from regress_pipeline.gate.pairs import preferences_in, read_pairs
from regress_pipeline.gate.policy import critical_cases
from regress_pipeline.gate.rules import Rules, rules_for
from regress_pipeline.gate.rulings import Ruled, apply_rulings
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import COMPLETED, CONTROL, WORDS, Preference
from regress_pipeline.model.pairs import JudgedPair
from regress_pipeline.model.reply import SIDES
from regress_pipeline.model.rulings import PersonsRulings
from regress_pipeline.model.sample import Draw, Outcome, Sample
from regress_pipeline.model.sides import Sides


class Assessment(Struct, frozen=True, dict=True):
    config: Config
    cases: Sequence[Case]
    sides: Sides
    critical: set[str]
    rows: list[Row]
    rules: Rules
    decision: Decision
    samples: list[Sample]
    """Those that the policy asked for, before any ruling. Others may be at hand, and are ignored."""
    first: list[Sample]
    """Those that every case gets, whatever its outcomes: a fair measure of latency and cost."""
    not_resampled: set[str]
    """The cases that thresholds alone judge."""
    incomplete: dict[str, str]
    """The cases on which the baseline's first reply was cut short, refused or empty, and which it was."""
    ruled: Ruled
    preferences: dict[tuple[str, str], Preference]
    """By route and row."""
    pairs: dict[str, JudgedPair]
    """By case, the two replies that the referee or `pairwise` compares."""
    missing: list[Draw]
    people: PersonsRulings

    @cached_property
    def referees(self) -> list[tuple[Sample, Outcome]]:
        """The referee's outcomes on the first samples: its word on their words, and its controls."""
        return [(s, o) for s in self.first for o in s.outcomes if o.type in (WORDS, CONTROL)]

    @cached_property
    def unanswered(self) -> set[str]:
        return {sample.case.id for sample in self.samples if sample.reply.error is not None}


def assess(
    config: Config, cases: Sequence[Case], sides: Sides, samples: Sequence[Sample], people: PersonsRulings
) -> Assessment:
    held = {sample.draw: sample for sample in samples}
    answered = {draw for draw, sample in held.items() if sample.reply.error is None}
    first = _first_draws(config, cases, sides, held)

    def only(draws: set[Draw]) -> list[Sample]:
        return [sample for draw, sample in held.items() if draw in draws]

    # A run that cannot be trusted anyway is not worth further samples.
    confirms = config.gate.samples == "auto" and not any(sample.gap for sample in only(first))
    resampled = sides.both_live if confirms else set()
    not_resampled = {case.id for case in cases if case.route not in resampled}
    twins, critical = _twins(cases, sides, held), critical_cases(config, cases)
    talks = conversation_of(cases)
    used = first | {draw for draw in held if draw[0] not in not_resampled}
    while True:
        ruled = apply_rulings(config, cases, only(used), people, critical)
        rows = read_rows(ruled.samples)
        rules = rules_for(
            config, cases, rows, not_resampled, unruled=ruled.unruled_baseline, settled=ruled.settled
        )
        claims = [c for c in rules.claims if not (c.critical and twins.issuperset(c.row.cases))]
        no_gain = ruled.accepted | (incomplete := _incomplete(rows)).keys()
        decision = decide(
            claims, not_resampled, answered.__contains__, sides.on_record, no_gain, talks, ruled.lifted
        )
        wanted = first | decision.wanted
        if used <= wanted:
            break
        used &= wanted
    pairs = read_pairs(samples) if any(row.is_preference for row in rows) else {}
    missing = sorted(wanted - set(held))
    return Assessment(
        config,
        cases,
        sides,
        critical,
        rows,
        rules,
        decision,
        only(wanted),
        only(first),
        not_resampled,
        incomplete,
        ruled,
        preferences_in(config, cases, rows, pairs, people),
        _pairs(samples),
        missing,
        people,
    )


def _pairs(samples: Sequence[Sample]) -> dict[str, JudgedPair]:
    """Of a case's pairs, one that has the referee's ruling."""
    found = [
        (s.case.id, o.pair) for s in samples if not s.number for o in s.outcomes if o.pair and o.pair.key
    ]
    return dict(sorted(found, key=lambda item: item[1].ruling is not None))


def _first_draws(config: Config, cases: Sequence[Case], sides: Sides, held: Iterable[Draw]) -> set[Draw]:
    """The samples that every case gets: so many of a live model, and all that were recorded of another."""
    wanted = config.gate.samples
    count = 1 if wanted == "auto" else wanted
    live = {(case.id, side) for side in SIDES for case in cases if case.route in sides.live[side]}
    first = {(case, side, number) for case, side in live for number in range(count)}
    first -= {(case, "baseline", n) for case, most in sides.on_record.items() for n in range(most, count)}
    return first | {draw for draw in held if draw[:2] not in live and (wanted == "auto" or draw[2] < count)}


def _twins(cases: Sequence[Case], sides: Sides, held: Mapping[Draw, Sample]) -> set[str]:
    """The cases on which both sides read the same stored replies, so that further ones would be alike too."""
    twins = set()
    for case in cases:
        old, new = held.get((case.id, "baseline", 0)), held.get((case.id, "candidate", 0))
        if old and new and old.reply.source and old.reply.source == new.reply.source:
            twins.add(case.id)
    return twins - sides.on_record.keys()


def _incomplete(rows: Sequence[Row]) -> dict[str, str]:
    failed = (row.where(lambda pair: pair.baseline.get(0) is False) for row in rows if row.check == COMPLETED)
    return {case: pair.reasons.get(("baseline", 0), "") for pairs in failed for case, pair in pairs.items()}
