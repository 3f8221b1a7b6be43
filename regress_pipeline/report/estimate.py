"""The gate's thresholds as plain sums, so that a page with no gate behind it can estimate a verdict."""

from dataclasses import dataclass

from regress_pipeline.model.diff import ALL_COMPARISONS, Diff, Rate
from regress_pipeline.report import tables


@dataclass(frozen=True)
class Limit:
    room: float
    """How many more cases may be lost. Under zero, the run fails."""
    case_ids: list[str]
    """Those whose rulings move it."""


def limits(diff: Diff) -> list[Limit] | None:
    """None if the run's evidence was incomplete. Fresh samples and the baseline's changes are left out."""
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
    found = [Limit(-1, [case] if case in excusable else []) for case in diff.critical_cases]
    found += [Limit(-1, []) for metric in diff.metrics + diff.slice_metrics if metric.budget == "exceeded"]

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
            found.append(Limit(room, within(own, rate.route, rate.tag)))
        if not movable and tables.fails_gate(rate):
            own = [case for case in stopped if rate.check in diff.regressed_cases.get(case, ())]
            room = min(-1, (rate.tolerated or 0) + rate.fixed - rate.regressed)
            found.append(Limit(room, within(own, rate.route, rate.tag)))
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
        found.append(Limit(max(room, 0) if diff.verdict == "pass" else room, within(list(ruled), route, tag)))
    routes = {rate.route for rate in diff.rates}
    for ratio in filter(None, (diff.min_ratio, *diff.slice_ratios)):
        room = (ratio.candidate - ratio.threshold * ratio.baseline) * ratio.n
        room = min(room, -1) if ratio.hidden_by else room
        own = within(excusable, ratio.route if ratio.route in routes else None, ratio.tag)
        found.append(Limit(max(room, 0) if ratio.passed else room, own))
    return found
