"""The decision on the results at hand, with the samples that it still needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from regress_pipeline.config.schema import Config
from regress_pipeline.gate.decision import Decision, Draw, decide
from regress_pipeline.gate.evidence import Row, read_rows
from regress_pipeline.gate.pairs import preference_of, read_pairs
from regress_pipeline.gate.preference import PreferenceRule
from regress_pipeline.gate.rules import Rules, critical_cases, preference_rules, rules_for
from regress_pipeline.gate.rulings import Ruled, apply_rulings
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import COMPLETED, Preference
from regress_pipeline.model.reply import SIDES, Side
from regress_pipeline.model.rulings import PersonsRulings
from regress_pipeline.model.sides import Sides
from regress_pipeline.storage.tables import rows_where, stacked

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass
class Samples:
    """Replies and their check results, in the batches that they came in, with notes for the report."""

    replies: list["pa.Table"]
    results: list["pa.Table"]
    notes: list[str]
    assessment: "Assessment | None" = None
    """Set once the gate has assessed just these, and wants no more."""


@dataclass(frozen=True)
class Assessment:
    rows: list[Row]
    rules: Rules
    decision: Decision
    replies: list[dict[str, Any]]
    """Those that the policy asked for. Others may be at hand from an earlier policy, and are ignored."""
    first: "pa.Table"
    """The replies that every case gets, whatever its results: a fair sample of latency and cost."""
    not_resampled: set[str]
    """The cases that thresholds alone judge."""
    incomplete: dict[str, str]
    """The cases on which the baseline's first reply was cut short, refused or empty, and which it was."""
    ruled: Ruled
    preferences: dict[tuple[str, str], Preference]
    """By route and row."""
    pairs: dict[str, str]
    """By case, the key of the two replies that `pairwise` compares."""
    missing: list[Draw]

    @property
    def unanswered(self) -> set[str]:
        return {reply["case_id"] for reply in self.replies if reply["error"] is not None}


def assess(
    config: Config, cases: Sequence[Case], sides: Sides, at_hand: Samples, people: PersonsRulings
) -> Assessment:
    replies, results, samples = stacked(at_hand.replies), stacked(at_hand.results), config.gate.samples
    results, pairs = read_pairs(results, people)
    count = 1 if samples == "auto" else samples
    is_live = {(case.id, side): case.route in sides.live[side] for case in cases for side in SIDES}
    held, on_record = _draws(replies), sides.on_record

    def exists(case: str, side: Side, sample: int) -> bool:
        return side == "candidate" or case not in on_record or sample < on_record[case]

    first = {(*key, n) for key, live in is_live.items() if live for n in range(count) if exists(*key, n)}
    first |= {draw for draw in held if not is_live[draw[:2]] and (samples == "auto" or draw[2] < count)}
    errors = zip(held, replies["error"].to_pylist(), strict=True)
    answered = {draw for draw, error in errors if error is None}

    def only(table: "pa.Table", draws: set[Draw]) -> "pa.Table":
        return (
            table if draws.issuperset(held) else rows_where(table, [draw in draws for draw in _draws(table)])
        )

    # A run that cannot be trusted anyway is not worth further samples.
    confirms = samples == "auto" and not gating_errors(only(results, first))
    not_resampled = {
        case.id for case in cases if not (confirms and all(is_live[case.id, side] for side in SIDES))
    }

    first_replies = only(replies, first).to_pylist()
    # Where both sides read the same stored replies, further samples would be the same too.
    firsts = {(r["case_id"], r["side"]): r for r in first_replies if r["sample"] == 0}
    twins = {
        case
        for (case, side), reply in firsts.items()
        if side == "baseline" and case not in on_record and reply["source"]
        if reply["source"] == firsts.get((case, "candidate"), {}).get("source")
    }
    accepted, critical = {case.id for case in cases if case.is_accepted}, critical_cases(config, cases)
    used = first | {draw for draw in held if draw[0] not in not_resampled}
    while True:
        ruled = apply_rulings(only(results, used), cases, people, critical)
        rows = read_rows(ruled.results)
        for row in rows:
            row.is_preference = (row.route, row.check) in pairs
        net = ruled.wrong_in_production if ruled.in_force else None
        rules = rules_for(config, cases, rows, not_resampled, net=net, unruled=ruled.unruled_baseline)
        claims = [c for c in rules.claims if not (c.critical and twins.issuperset(c.row.cases))]
        no_gain = accepted | (incomplete := _incomplete(rows)).keys()
        decision = decide(claims, not_resampled, answered.__contains__, on_record, no_gain)
        wanted = first | decision.wanted
        if used <= wanted:
            break
        used &= wanted
    kept = first_replies if first.issuperset(used) else only(replies, wanted).to_pylist()
    advisory = {(row.route, row.check) for row in rows if row.advisory}
    own = preference_rules(config, cases, pairs.keys() - advisory)
    preferences = {
        row: preference_of(row, found, people, own.get(row, PreferenceRule()), row in advisory)
        for row, found in sorted(pairs.items())
    }
    missing = sorted(wanted - set(held))
    return Assessment(
        rows,
        rules,
        decision,
        kept,
        only(replies, first),
        not_resampled,
        incomplete,
        ruled,
        preferences,
        {case: pair.key for found in pairs.values() for case, pair in found.items()},
        missing,
    )


def _incomplete(rows: Sequence[Row]) -> dict[str, str]:
    failed = (row.where(lambda pair: pair.baseline.get(0) is False) for row in rows if row.check == COMPLETED)
    return {case: pair.reasons.get(("baseline", 0), "") for pairs in failed for case, pair in pairs.items()}


def gating_errors(results: "pa.Table") -> bool:
    statuses = results["status"].to_pylist()
    return "errored" in statuses and ("errored", False) in zip(
        statuses, results["advisory"].to_pylist(), strict=True
    )


def _draws(table: "pa.Table") -> list[Draw]:
    return list(zip(*(table[name].to_pylist() for name in ("case_id", "side", "sample")), strict=True))
