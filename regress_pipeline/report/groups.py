"""Changed cases as the reports list them: a group for each decision to be made."""

from dataclasses import dataclass
from itertools import zip_longest

from regress_pipeline.errors import plural
from regress_pipeline.model.diff import ChangedCase, CheckChange, Diff
from regress_pipeline.report import tables
from regress_pipeline.report.causes import Cause, causes


@dataclass(frozen=True)
class Group:
    """Causes that hit exactly the same cases. One stray tool call can fail two checks."""

    route: str
    causes: list[Cause]
    case_ids: list[str]

    @property
    def advisory(self) -> bool:
        return all(cause.advisory for cause in self.causes)


def groups(diff: Diff) -> list[Group]:
    """Largest first, but those with a critical case lead, and those that cannot fail the gate trail."""
    alike: dict[tuple[str, tuple[str, ...]], list[Cause]] = {}
    for cause in causes(diff):
        alike.setdefault((cause.route, tuple(cause.case_ids)), []).append(cause)
    found = [Group(route, same, list(case_ids)) for (route, case_ids), same in alike.items()]
    critical = set(diff.critical_cases)
    return sorted(found, key=lambda group: (group.advisory, critical.isdisjoint(group.case_ids)))


def check_of(cause: Cause) -> str:
    return cause.check + ", advisory" * cause.advisory


def left_out(rest: list[Group]) -> str:
    cases = {case_id for group in rest for case_id in group.case_ids}
    return f"{plural(len(rest), 'more cause')}, with {plural(len(cases), 'case')}"


def examples_first(diff: Diff, found: list[Group]) -> list[ChangedCase]:
    """The regressed cases: critical ones, then one of each group in turn, so a cut list has variety."""
    cases = {case.id: case for case in tables.cases_with(diff, "regressed")}
    in_turn = (case_id for ids in zip_longest(*(group.case_ids for group in found)) for case_id in ids)
    return [cases[case_id] for case_id in dict.fromkeys([*diff.critical_cases, *in_turn]) if case_id in cases]


def status_of(change: CheckChange) -> str:
    return "flaky" if change.flaky else change.change
