"""Regressions grouped by what went wrong, so that many cases make one decision."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from regress_pipeline.checks.findings import format_of
from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import Difference, clip, show
from regress_pipeline.formats.paths import show_path
from regress_pipeline.model.diff import ChangedCase, CheckChange, Diff
from regress_pipeline.model.finding import Finding
from regress_pipeline.report import tables

_MOST_NARROW_GROUPS = 12
"""For one field or tool. Beyond these, the pairs of values are too many to be read one by one."""
_LONGEST_LABEL = 240
_WORD = re.compile(r"\w[\w.:/-]{0,79}")
"""A value that reads well without quotes."""

_CHANGES = {
    "missing": "left out",
    "added": "added",
    "white-space": "only white space changed",
    "letter-case": "only letter case changed",
    "punctuation": "only punctuation changed",
}
_TOOL_CHANGES = {"tool-added", "tool-dropped", "no-tool-called", "tool-swapped"}
_BY_RULE = {
    "too-many-words": "over {} words",
    "too-few-words": "under {} words",
    "too-slow": "slower than {} ms",
    "too-costly": "costs more than ${}",
    "low-score": "score under {}",
    "pattern": "does not match {}",
    "out-of-range": "is not {}",
    "not-a-number": "not a number",
    "text-missing": "no {} in the reply",
    "alternatives-missing": "none of {} in the reply",
    "wrong-start": "does not start with {}",
    "no-json": "the reply holds no JSON",
    "invalid-json": "not JSON",
    "broken-arguments": "arguments are not a JSON object",
}
"""Kinds whose findings are one cause if they break the same rule. `{}` is what was expected."""
_BY_SENTENCE = {
    "schema": "does not fit {}",
    "too-many-calls": "too many calls",
    "too-few-calls": "too few calls",
    "tool-for-answer": "called a tool instead of answering",
    "missing-call": "calls are missing",
}
"""Kinds that are grouped by their sentence first, and the label of those that share none."""


class _Labels(NamedTuple):
    exact: str
    shared: tuple[str, ...]
    """What the finding could be grouped under, narrowest first."""


_Found = tuple[str, _Labels]


@dataclass(frozen=True)
class Cause:
    route: str
    check: str
    label: str
    """Plain text that may quote a reply, such as `priority: urgent to high`."""
    case_ids: list[str]
    advisory: bool = False
    example: str | None = None
    """One case's own finding, where the label is more general than that."""


def causes(diff: Diff) -> list[Cause]:
    """Largest first. A case is under each of its findings, and under none where it is merely flaky."""
    rows: dict[tuple[str, str, bool], list[_Found]] = defaultdict(list)
    for case in diff.cases:
        for change in case.checks:
            if change.change == "regressed" and not change.flaky:
                found = change.candidate.findings or [Finding("other", change.candidate.reason or "")]
                rows[case.route, change.check, change.advisory] += [(case.id, _labels(f)) for f in found]
    every = [
        Cause(route, check, label, sorted(dict(members)), advisory, _example(label, members))
        for (route, check, advisory), labelled in rows.items()
        for label, members in _grouped(labelled).items()
    ]
    return sorted(every, key=lambda c: (-len(c.case_ids), c.advisory, c.route, c.check, c.label))


def _labels(finding: Finding) -> _Labels:
    kind = finding.kind
    place = show_path((finding.tool, *finding.path) if finding.tool else finding.path, indexes=False)
    if kind in _TOOL_CHANGES:
        return _tool_labels(set(finding.expected), set(finding.actual))
    if kind in _CHANGES or kind in ("changed", "format"):
        return _change_labels(finding, place or "the reply")
    exact = _line(finding.sentence) or "no reason given"
    if (wording := _BY_RULE.get(kind) or _BY_SENTENCE.get(kind)) is None:
        return _Labels(exact, (exact, "various reasons"))
    general = _line((f"{place}: " if place else "") + wording.format(_rule(finding.expected)))
    return _Labels(exact, (general,) if kind in _BY_RULE else (exact, general))


def _rule(expected: Any) -> str:
    if isinstance(expected, list):
        return ", ".join(map(show, expected))
    return f"{expected:.10g}" if isinstance(expected, float) else jsontext.as_text(expected)


def _line(text: str) -> str:
    return clip(text.strip(), _LONGEST_LABEL).replace("\n", " ")


def _tool_labels(expected: set[str], called: set[str]) -> _Labels:
    added, dropped = ", ".join(sorted(called - expected)), ", ".join(sorted(expected - called))
    if added and dropped:
        exact = f"tool swapped: {dropped} to {added}"
        return _Labels(exact, (exact, f"tool swapped: {dropped} to others", "tools swapped"))
    exact = f"tool added: {added}" if added else f"tool dropped: {dropped}"
    return _Labels(exact, (exact, "tools added" if added else "tools dropped"))


def _change_labels(finding: Finding, place: str) -> _Labels:
    kind, name = finding.kind, _line(place)
    values = Difference((), finding.expected, finding.actual).excerpts()
    words = all(isinstance(value, str) and _WORD.fullmatch(value) for value in values)
    exact = f"{name}: {' to '.join(values if words else map(show, values))}"
    if kind == "changed":
        return _Labels(exact, (exact, f"{name}: changed in various ways"))
    formats = f"format changed from {format_of(finding.expected)} to {format_of(finding.actual)}"
    general = f"{name}: {_CHANGES.get(kind, formats)}"
    return _Labels(general if kind in ("missing", "added") else exact, (general,))


def _grouped(found: list[_Found]) -> dict[str, list[_Found]]:
    """A group is named by its finding exactly if all of its cases have the same one."""
    families: dict[str, list[_Found]] = defaultdict(list)
    for case_id, labels in found:
        families[labels.shared[-1]].append((case_id, labels))
    named: dict[str, list[_Found]] = defaultdict(list)
    for family in families.values():
        for label, members in _narrowed(family):
            exact = {labels.exact for _, labels in members}
            named[exact.pop() if len(exact) == 1 else label] += members
    return named


def _example(label: str, members: list[_Found]) -> str | None:
    return next((labels.exact for _, labels in members if labels.exact != label), None)


def _narrowed(family: list[_Found]) -> Iterator[tuple[str, list[_Found]]]:
    """Each finding goes under the narrowest label that it shares with another case, or else the widest."""
    for level in range(max(len(labels.shared) for _, labels in family) - 1):
        groups: dict[str, list[_Found]] = defaultdict(list)
        rest: list[_Found] = []
        for member in family:
            shared = member[1].shared
            (groups[shared[level]] if level < len(shared) - 1 else rest).append(member)
        for rank, (label, members) in enumerate(sorted(groups.items(), key=lambda g: (-len(g[1]), g[0]))):
            if rank < _MOST_NARROW_GROUPS and len(dict(members)) > 1:
                yield label, members
            else:
                rest += members
        family = rest
    if family:
        yield family[0][1].shared[-1], family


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
