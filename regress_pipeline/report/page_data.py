"""What the page's script knows of a run: its cases, the answers to rule on, and the gate's thresholds."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from regress_pipeline.gate.preference import DEFAULT_MAX_DROP, PreferenceRule
from regress_pipeline.model.diff import ALL_COMPARISONS, WORDS, ChangedCase, Diff, Rate, RuledChange
from regress_pipeline.model.typed_answers import calls_text
from regress_pipeline.report import replies, rulings, tables
from regress_pipeline.report.escaping import visible
from regress_pipeline.report.sections import OTHER_CASES, ShownGroup


def page_data(diff: Diff, sections: dict[str, list[ShownGroup]], *, served: bool) -> dict[str, Any]:
    cases = diff.shown_cases
    places = {case: place for place, case in enumerate(cases)}
    groups = [group for own in sections.values() for group in own]
    causes = Counter(case for group in groups if group.checks for case in group.case_ids)
    wanted = {c for title, own in sections.items() if title != OTHER_CASES for g in own for c in g.case_ids}
    lists = {status: set(ids) for status, ids in tables.case_lists(diff).items()}
    limits, changes = _limits(diff), diff.reviewable
    return {
        "served": served,
        "verdict": diff.verdict,
        "time": diff.run.time.timestamp() * 1000 if diff.run else 0,
        "run": diff.run and diff.run.id,
        "limits": limits and [asdict(m) | {"case_ids": [places[c] for c in m.case_ids]} for m in limits],
        "groups": [{"checks": g.checks, "cases": [places[case] for case in g.case_ids]} for g in groups],
        "cases": [
            {
                "id": case.id,
                "route": visible(case.route),
                "tags": [visible(tag) for tag in case.tags],
                "checks": [visible(change.check) for change in case.checks],
                "statuses": [status for status, ids in lists.items() if case.id in ids],
                "causes": causes[case.id],
                "quotes": replies.quotations(case, diff.rulings.get(case.id)),
                "change": _to_rule_on(case, changes.get(case.id), case.id in wanted),
            }
            for case in cases.values()
        ],
    }


def _to_rule_on(case: ChangedCase, change: RuledChange | None, wanted: bool) -> dict[str, Any] | None:
    """A change from production's answer, or else the pair of replies that a judge compared."""
    if change is None:
        return None
    is_pair = change.answer == case.pair
    by_person = change.ruling is not None and not change.by_referee
    said = {"ruling": change.ruling, "by": visible(change.by or ""), "reason": visible(change.reason or "")}
    mark = visible(rulings.mark(change))
    return {
        "key": change.sheet_key or change.answer,
        "answer": change.answer,
        "ruling": change.ruling,
        "person": said if by_person else None,
        "referee": f"{mark[0].upper()}{mark[1:]}" if (change.reason or change.by) and not by_person else "",
        "wanted": wanted or not (change.ruling or is_pair),
        "pair": is_pair,
        "tools": change.tools,
        "production": calls_text(case.production.tool_calls) if case.production else "",
        "calls": calls_text((change.reply or case.candidate).tool_calls),
    }


class _Limit(Struct, frozen=True):
    """A threshold of the gate as a plain sum, so that a page with no gate can estimate a verdict."""

    room: float
    """How many more cases may be lost. Under zero, the run fails."""
    case_ids: list[str]
    """Those whose rulings move it."""
    taste: dict[str, int] | None = None
    """For a preference: each case's worth at the time of the run, from 0 for a loss to 2 for a win."""
    then: str = "pass"
    """The best verdict that the rulings could give."""


def _of_preferences(diff: Diff) -> Iterator[_Limit]:
    """The room of one that is behind is what it takes to turn enough losses into ties."""
    drops = {(rate.route, rate.check): rate.max_drop for rate in diff.rates if rate.max_drop is not None}
    for p in (p for p in diff.preferences if p.standing == "behind" and not p.advisory):
        worth = {c.id: 2 * (k.change == "fixed") for c in diff.cases for k in c.checks if k.check == p.check}
        worth = {case: worth.get(case, 1) for case, pair in diff.pairs.items() if pair.route == p.route}
        rule = PreferenceRule(drops.get((p.route, p.check), DEFAULT_MAX_DROP))
        judged = p.wins + p.ties + p.losses
        behind = sum(rule.standing(p.wins, n + 1, judged, p.cases) == "behind" for n in range(p.losses))
        yield _Limit(-max(1, behind), list(worth), worth, "pass" if judged >= p.cases else "inconclusive")


def _limits(diff: Diff) -> list[_Limit] | None:
    """The thresholds, without fresh samples and the baseline's changes. None if evidence was incomplete."""
    if diff.verdict not in ("pass", "fail"):
        return None
    cases = diff.shown_cases
    ruled = {case: change for case, change in diff.rulings.items() if case in cases}
    compared = {(change.route, check) for change in ruled.values() for check in change.findings}
    # A loop that stopped at a changed call fails every check on its text, until that call is ruled on.
    stopped = [case for case, change in ruled.items() if change.reply and change.reply.stopped]
    excusable = [
        case
        for case, change in ruled.items()
        if (change.reply and change.reply.stopped)
        or set(diff.regressed_cases.get(case, ())) <= change.findings.keys()
    ]
    excusable += [case for case in diff.pairs if set(diff.regressed_cases.get(case, ())) <= {WORDS}]
    found = [_Limit(-1, [case] if case in excusable else []) for case in diff.critical_cases]
    found += [_Limit(-1, []) for metric in diff.metrics + diff.slice_metrics if metric.budget == "exceeded"]
    found += _of_preferences(diff)
    tastes = {(p.route, p.check) for p in diff.preferences}

    def within(ids: list[str], route: str | None, tag: str | None) -> list[str]:
        return [c for c in ids if route in (None, cases[c].route) and tag in (None, *cases[c].tags)]

    netted: dict[tuple[str, str | None], list[Rate]] = {}
    for rate in diff.rates + diff.slices:
        movable = rate.check == ALL_COMPARISONS or (rate.route, rate.check) in compared
        if movable and rate.tolerated is not None and not rate.advisory:
            netted.setdefault((rate.route, rate.tag), []).append(rate)
        if movable and rate.min_pass_rate is not None and not rate.advisory:
            room = ((rate.candidate or 0) - rate.min_pass_rate) * rate.n
            own = [case for case in ruled if rate.check in ruled[case].findings]
            found.append(_Limit(room, within(own, rate.route, rate.tag)))
        fails = tables.fails_gate(rate) and (rate.route, rate.check) not in tastes
        if not movable and (fails or rate.check == WORDS):
            own = [case for case in stopped if rate.check in diff.regressed_cases.get(case, ())]
            own = list(diff.pairs) if rate.check == WORDS else own
            room = (rate.tolerated or 0) + rate.fixed - rate.regressed
            room = min(-1, room) if fails else max(0, room)
            found.append(_Limit(room, within(own, rate.route, rate.tag)))
    for (route, tag), rates in netted.items():
        names = {rate.check for rate in rates}
        if whole := next((rate for rate in rates if rate.check == ALL_COMPARISONS), None):
            lost = whole.regressed - whole.fixed
        else:
            lost, gained = (
                sum(not names.isdisjoint(listed[case]) for case in within(list(listed), route, tag))
                for listed in (diff.regressed_cases, diff.fixed_cases)
            )
            lost -= gained
        room = max(rate.tolerated or 0 for rate in rates) - lost
        found.append(
            _Limit(max(room, 0) if diff.verdict == "pass" else room, within(list(ruled), route, tag))
        )
    routes = {rate.route for rate in diff.rates}
    for ratio in filter(None, (diff.min_ratio, *diff.slice_ratios)):
        room = (ratio.candidate - ratio.threshold * ratio.baseline) * ratio.n
        room = min(room, -1) if ratio.hidden_by else room
        own = within(excusable, ratio.route if ratio.route in routes else None, ratio.tag)
        found.append(_Limit(max(room, 0) if ratio.passed else room, own))
    return found
