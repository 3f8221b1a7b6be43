"""Regressions grouped by what went wrong, so that many cases make one decision."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from regress_pipeline.model.diff import Diff
from regress_pipeline.report.faults import Fault, faults

_MOST_NARROW_GROUPS = 12
"""For one field or tool. Beyond these, the pairs of values are too many to be read one by one."""

_Found = tuple[str, Fault]


@dataclass(frozen=True)
class Cause:
    route: str
    check: str
    label: str
    """Plain text that may quote a reply, such as `priority: urgent to high`."""
    case_ids: list[str]
    advisory: bool = False
    example: str | None = None
    """One case's own fault, where the label is more general than that."""


def causes(diff: Diff) -> list[Cause]:
    """Largest first. A case is under each of its faults, and under none where it is merely flaky."""
    faults_in = cache(lambda reason: list(faults(reason)) or list(faults("no reason given")))
    rows: dict[tuple[str, str, bool], list[_Found]] = defaultdict(list)
    for case in diff.cases:
        for change in case.checks:
            if change.change == "regressed" and not change.flaky:
                found = faults_in(change.candidate.reason or "")
                rows[case.route, change.check, change.advisory] += [(case.id, fault) for fault in found]
    every = [
        Cause(
            route,
            check,
            label,
            sorted(dict(members)),
            advisory,
            _example(label, members),
        )
        for (route, check, advisory), found in rows.items()
        for label, members in _grouped(found).items()
    ]
    return sorted(every, key=lambda c: (-len(c.case_ids), c.advisory, c.route, c.check, c.label))


def _grouped(found: list[_Found]) -> dict[str, list[_Found]]:
    """A group is named by its fault exactly if all of its cases have the same one."""
    families: dict[str, list[_Found]] = defaultdict(list)
    for case_id, fault in found:
        families[fault.kinds[-1]].append((case_id, fault))
    named: dict[str, list[_Found]] = defaultdict(list)
    for family in families.values():
        for kind, members in _narrowed(family):
            exact = {fault.exact for _, fault in members}
            named[exact.pop() if len(exact) == 1 else kind] += members
    return named


def _example(label: str, members: list[_Found]) -> str | None:
    return next((fault.exact for _, fault in members if fault.exact != label), None)


def _narrowed(family: list[_Found]) -> Iterator[tuple[str, list[_Found]]]:
    """Each fault goes under the narrowest kind that it shares with another case, or else the widest."""
    for level in range(max(len(fault.kinds) for _, fault in family) - 1):
        groups: dict[str, list[_Found]] = defaultdict(list)
        rest: list[_Found] = []
        for member in family:
            kinds = member[1].kinds
            (groups[kinds[level]] if level < len(kinds) - 1 else rest).append(member)
        for rank, (kind, members) in enumerate(sorted(groups.items(), key=lambda g: (-len(g[1]), g[0]))):
            if rank < _MOST_NARROW_GROUPS and len(dict(members)) > 1:
                yield kind, members
            else:
                rest += members
        family = rest
    if family:
        yield family[0][1].kinds[-1], family
