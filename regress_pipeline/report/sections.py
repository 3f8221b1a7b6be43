"""The page's cases, in groups, and in the order in which a review should take them."""

from collections.abc import Iterable

from msgspec import Struct

from regress_pipeline.formats.differences import clip
from regress_pipeline.grouping import grouped
from regress_pipeline.model.diff import ChangedCase, Diff
from regress_pipeline.report import causes, rulings, tables

OTHER_CASES = "Other cases"
_UNSURE = {
    "orders": "Its ruling changed with the order of the answers",
    "label": "A label or a number's scale changed, which it may not excuse",
    "failed": "It could not be reached, or its reply could not be read",
}


class Heading(Struct, frozen=True):
    label: str
    place: str = ""
    example: str = ""


class ShownGroup(Struct, frozen=True):
    tone: str
    headings: list[Heading]
    case_ids: list[str]
    mark: str = ""
    checks: list[str] = []
    """Those of its causes. A group that is no cause has none."""


def sections(diff: Diff) -> dict[str, list[ShownGroup]]:
    """The page's groups by title. Every case is in some group, and may be in several."""
    lists, cases, excused = tables.case_lists(diff), diff.shown_cases, rulings.excused(diff)
    deciding, others = _regressions(diff)
    sample = diff.referee.sample if diff.referee else {}

    def group(tone: str, label: str | None, ids: Iterable[str]) -> list[ShownGroup]:
        shown = [case for case in ids if case in cases]
        return [ShownGroup(tone, [Heading(label or "")], shown)] if shown else []

    def by_route(tone: str, label: str, ids: Iterable[str]) -> list[ShownGroup]:
        routes = grouped((cases[case].route, case) for case in ids if case in cases)
        return [ShownGroup(tone, [Heading(label, route)], own) for route, own in sorted(routes.items())]

    gained = [case for case in diff.cases if any(check.change == "fixed" for check in case.checks)]
    steady = [case.id for case in gained if not case.accepted and case.id not in diff.flaky_cases]
    found = {
        "Cases with an error": by_route("error", "A reply is missing, or a check broke", lists["errored"]),
        "Could change the verdict": deciding,
        "The referee was unsure": [
            each
            for kind, label in _UNSURE.items()
            for each in group("undecided", label, (c for c, r in diff.rulings.items() if r.unruled == kind))
        ],
        "Check the referee": group("undecided", "A random sample of what it excused", sample),
        "Other regressions": others,
        OTHER_CASES: [
            *by_route("flaky", "Flaky: one model's own samples disagree", lists["flaky"]),
            *by_route("fixed", "Fixed: the candidate does better", steady),
            *by_route("unchanged", "Accepted: the case was changed", (c.id for c in gained if c.accepted)),
            *group("unchanged", rulings.excused_line(diff), excused),
            *group("unchanged", "Examples of changed habits", dict.fromkeys(diff.habit_examples)),
        ],
    }
    placed = {case for groups in found.values() for each in groups for case in each.case_ids}
    found[OTHER_CASES] += by_route("unchanged", "Other changes", (c for c in cases if c not in placed))
    return {title: groups for title, groups in found.items() if groups}


def _regressions(diff: Diff) -> tuple[list[ShownGroup], list[ShownGroup]]:
    """The causes that count against a rule which the run did not clear, and the rest."""
    cases = diff.shown_cases
    open_rows = {
        (rate.route, rate.check)
        for rate in diff.rates + diff.slices
        if rate.status in ("regressed", "undecided") or rate.below_floor
    }
    pooled = any(ratio and not ratio.passed for ratio in (diff.min_ratio, *diff.slice_ratios))
    deciding: list[ShownGroup] = []
    others: list[ShownGroup] = []
    for group in causes.groups(diff):
        checks = [cause.check for cause in group.causes]
        headings = [
            Heading(cause.label, f"{group.route} / {causes.check_of(cause)}", clip(cause.example or "", 100))
            for cause in group.causes
        ]
        rows = {(cases[case].route, check) for case in group.case_ids for check in checks}
        counts = pooled or rows & open_rows or set(diff.critical_cases).intersection(group.case_ids)
        into = deciding if counts and diff.verdict != "pass" and not group.advisory else others
        for wavers in (False, True):
            if ids := [case for case in group.case_ids if _wavers(cases[case], checks) == wavers]:
                marks = ["unconfirmed"] * bool(tables.unconfirmed(diff)) + ["in some samples only"] * wavers
                tone = "advisory" if group.advisory else "undecided" if marks else "regressed"
                into.append(ShownGroup(tone, headings, ids, ", ".join(marks), checks))
    return deciding, others


def _wavers(case: ChangedCase, checks: list[str]) -> bool:
    return all(change.candidate.passed for change in case.checks if change.check in checks)
