"""Check results as the rulings leave them. A ruling excuses no contract, and holds for both sides."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from regress_pipeline.gate.decision import Draw
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import RuledChange
from regress_pipeline.model.finding import Finding, dump_findings, load_findings
from regress_pipeline.model.rulings import REFEREE, PersonsRulings, accepts_change, rejects_production
from regress_pipeline.storage.tables import rows_where, rows_with, stacked

if TYPE_CHECKING:
    import pyarrow as pa

_WRONG = "production's answer was ruled wrong, and this is no better"
_STILL_WRONG = {
    "status": "failed",
    "reason": _WRONG,
    "findings": dump_findings([Finding("ruled-wrong", _WRONG)]),
}
_CLEARED = {"reason": None, "findings": None}


@dataclass
class Ruled:
    results: "pa.Table"
    in_force: bool = False
    """Some ruling applies to this run."""
    changes: dict[Draw, RuledChange] = field(default_factory=dict)
    """Every changed answer on either side, ruled on or not."""
    failures: dict[Draw, list[dict[str, Any]]] = field(default_factory=dict)
    """The results that make each of them a change, as they were before any ruling."""
    wrong_in_production: set[str] = field(default_factory=set)
    text_unknown: set[Draw] = field(default_factory=set)
    """Tool loops that stopped on a call that a ruling does not hold against them."""
    referee_failed: dict[Draw, str] = field(default_factory=dict)

    @property
    def unruled_baseline(self) -> set[str]:
        """The cases on which the baseline's first answer is a change with no ruling."""
        return {draw[0] for draw, c in self.changes.items() if draw[1:] == ("baseline", 0) and not c.ruling}


def apply_rulings(
    results: "pa.Table", cases: Sequence[Case], people: PersonsRulings, critical: Collection[str]
) -> Ruled:
    """Only first samples decide what holds for all, so that later ones cannot change what the screen saw."""
    import pyarrow as pa

    ruled = Ruled(results)
    if "answer" not in results.schema.names:  # Stored before there were rulings.
        return ruled
    if results["answer"].null_count < len(results):
        _read_changes(ruled, people, critical)
    for case in cases if ruled.changes or people.by_answer else ():
        firsts = (ruled.changes.get((case.id, side, 0)) for side in ("candidate", "baseline"))
        word = people.on_production(case) or next((c for c in firsts if c and c.ruling), None)
        ruled.in_force |= word is not None
        if word and rejects_production(word.ruling):
            ruled.wrong_in_production.add(case.id)
    touched = {case for (case, _, _), change in ruled.changes.items() if change.ruling or ruled.in_force}
    if touched := touched | ruled.wrong_in_production:
        rows = [_after(ruled, row) for row in rows_with(results, "case_id", touched).to_pylist()]
        rest = rows_where(results, [case not in touched for case in results["case_id"].to_pylist()])
        ruled.results = stacked([rest, pa.Table.from_pylist(rows, results.schema)])
    return ruled


def _read_changes(ruled: Ruled, people: PersonsRulings, critical: Collection[str]) -> None:
    for row in ruled.results.filter(ruled.results["answer"].is_valid()).to_pylist():
        ruled.failures.setdefault(_draw(row), []).append(row)
    for draw, rows in ruled.failures.items():
        row, what = rows[0], "; ".join(dict.fromkeys(filter(None, (row["reason"] for row in rows))))
        ruled.changes[draw] = change = RuledChange(route=row["route"], answer=row["answer"], difference=what)
        if given := people.by_answer.get(change.answer):
            change.ruling, change.by, change.reason = given.ruling, given.author, given.reason
        elif draw[0] not in critical:  # The case may have been made critical since the referee was asked.
            change.ruling, change.reason = row["referee_ruling"], row["referee_reason"]
            change.by, change.by_referee = change.ruling and REFEREE, change.ruling is not None
            change.unruled = row.get("referee_unruled")
            if change.unruled == "failed":
                ruled.referee_failed[draw] = row["referee_reason"]
        else:
            change.unruled = "critical"


def _after(ruled: Ruled, row: dict[str, Any]) -> dict[str, Any]:
    change = ruled.changes.get(_draw(row))
    ruling = change.ruling if change else None
    if change and any(found.kind == "no-final-text" for found in load_findings(row["findings"])):
        if ruling not in (None, "worse"):
            ruled.text_unknown |= set() if row["advisory"] else {_draw(row)}
            return row | _CLEARED | {"status": "unscored"}
        if ruled.in_force and not row["compares"]:  # The loss is in the netted row, and counts once.
            return row | _CLEARED | {"status": "unscored"}
    if row["compares"] and row["status"] == "failed" and accepts_change(ruling):
        return row | _CLEARED | {"status": "passed"}
    if row["compares"] and row["status"] == "passed" and not accepts_change(ruling):
        return row | _STILL_WRONG if row["case_id"] in ruled.wrong_in_production else row
    return row


def _draw(row: dict[str, Any]) -> Draw:
    return row["case_id"], row["side"], row["sample"]
