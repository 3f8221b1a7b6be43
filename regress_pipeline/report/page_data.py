"""What the page's script knows of a run: each case's statuses, and the answer that a ruling is about."""

from collections import Counter
from typing import Any

from regress_pipeline.model.diff import ChangedCase, Diff, RuledChange
from regress_pipeline.model.rulings import SheetKey
from regress_pipeline.model.typed_answers import calls_text
from regress_pipeline.report import estimate, rulings, tables
from regress_pipeline.report.escaping import visible
from regress_pipeline.report.sections import OTHER_CASES, ShownGroup


def page_data(diff: Diff, sections: dict[str, list[ShownGroup]], *, served: bool) -> dict[str, Any]:
    cases = diff.shown_cases
    places = {case: place for place, case in enumerate(cases)}
    groups = [group for own in sections.values() for group in own]
    causes = Counter(case for group in groups if group.checks for case in group.case_ids)
    wanted = {c for title, own in sections.items() if title != OTHER_CASES for g in own for c in g.case_ids}
    lists = {status: set(ids) for status, ids in tables.case_lists(diff).items()}
    limits = estimate.limits(diff)
    return {
        "served": served,
        "verdict": diff.verdict,
        "time": diff.run.time.timestamp() * 1000 if diff.run else 0,
        "limits": limits and [{"room": m.room, "cases": [places[c] for c in m.case_ids]} for m in limits],
        "groups": [{"checks": g.checks, "cases": [places[case] for case in g.case_ids]} for g in groups],
        "cases": [
            {
                "id": case.id,
                "route": visible(case.route),
                "tags": [visible(tag) for tag in case.tags],
                "checks": [visible(change.check) for change in case.checks],
                "statuses": [status for status, ids in lists.items() if case.id in ids],
                "causes": causes[case.id],
                "change": _to_rule_on(case, diff.rulings.get(case.id), case.id in wanted),
            }
            for case in cases.values()
        ],
    }


def _to_rule_on(case: ChangedCase, change: RuledChange | None, wanted: bool) -> dict[str, Any] | None:
    """A change from production's answer, or else the pair of replies that a judge compared."""
    if change is None:
        pair = case.pair
        return (
            {"key": str(SheetKey([pair], "")), "answer": pair, "wanted": wanted, "pair": True}
            if pair
            else None
        )
    by_person = change.ruling is not None and not change.by_referee
    said = {"ruling": change.ruling, "by": visible(change.by or ""), "reason": visible(change.reason or "")}
    mark = visible(rulings.mark(change))
    return {
        "key": change.sheet_key or change.answer,
        "answer": change.answer,
        "ruling": change.ruling,
        "person": said if by_person else None,
        "referee": f"{mark[0].upper()}{mark[1:]}" if change.reason and not by_person else "",
        "wanted": wanted or change.ruling is None,
        "calls": calls_text((change.reply or case.candidate).tool_calls),
    }
