"""Regressions grouped by what went wrong, so that many cases make one decision."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from msgspec import Struct

from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import Difference, clip, show
from regress_pipeline.formats.paths import show_path
from regress_pipeline.grouping import grouped
from regress_pipeline.model.diff import ChangedCase, CheckChange, Diff
from regress_pipeline.model.finding import FAULTS, Finding, format_of
from regress_pipeline.report import tables

_MOST_NARROW_GROUPS = 12
"""For one field or tool. Beyond these, the pairs of values are too many to be read one by one."""
_FEW_CASES = 3
_FEWEST_MERGED = 3
"""Tools and fields with few cases each share a cause, across routes too, once there are so many."""
_LONGEST_LABEL = 240
_WORD = re.compile(r"\w[\w.:/-]{0,79}")
"""A value that reads well without quotes."""

_CHANGES = {
    "missing": "left out",
    "added": "added",
    "white-space": "only white space changed",
    "letter-case": "only letter case changed",
    "look-alike": "only characters that look alike changed",
    "punctuation": "only punctuation changed",
}
_TOOL_CHANGES = {
    "tool-added": "called a further tool",
    "tool-dropped": "left out one of its calls",
    "no-tool-called": "stopped calling any tool",
    "tool-swapped": "called another tool",
}
_BY_RULE = {
    "too-many-words": "over {} words",
    "too-few-words": "under {} words",
    "too-slow": "slower than {} ms",
    "too-costly": "costs more than ${}",
    "low-score": "score under {}",
    "wrong": "the judge found it wrong",
    "incomplete": "the judge found it incomplete",
    "ignored-instruction": "the judge found that it ignored an instruction",
    "refused": "the judge found that it refused",
    "tone-or-format": "the judge faulted its tone or format",
    "unsupported": "says what its sources do not support",
    "false-claim": "says that something was done which was not",
    "wrong-action": "took a wrong action, or one that was not agreed",
    "disclosure": "reveals what it should not",
    "offensive": "is offensive",
    "fault": "the referee found a fault",
    "scale": "a number moved by a power of ten",
    "lost-pairwise": "the judge preferred the baseline's reply",
    "ruled-worse": "a person preferred the baseline's reply",
    "pattern": "does not match {}",
    "out-of-range": "is not {}",
    "not-a-number": "not a number",
    "text-missing": "no {} in the reply",
    "alternatives-missing": "none of {} in the reply",
    "wrong-start": "does not start with {}",
    "no-json": "the reply holds no JSON",
    "call-as-text": "a tool call is written as text",
    "extra-call": "called more often than expected",
    "refusal": "refuses where production answered",
    "off-subject": "off the subject",
    "collapsed": "under a quarter of production's length",
    "other-language": "no longer in {}",
    "repetition": "repeats itself",
    "lost-accents": "has lost its accents",
    "echo": "hands the user's message back",
    "cut-off": "stops in mid-sentence",
    "not-kept": "lacks a match of {} that production has",
    "invalid-json": "not JSON",
    "broken-arguments": "arguments are not a JSON object",
}
"""Kinds whose findings are one cause if they break the same rule. `{}` is what was expected."""
_BY_SENTENCE = {
    "schema": "does not fit {}",
    "too-many-calls": "too many calls",
    "too-few-calls": "too few calls",
    "tool-for-answer": "called a tool instead of answering",
    "unoffered-call": "called a tool that was not offered",
}
"""Kinds that are grouped by their sentence first, and the label of those that share none."""
_ACROSS_TOOLS = {
    "extra-call": "called a tool more often than expected",
    "broken-arguments": "arguments are not a JSON object",
    "schema": "an argument does not fit its schema",
    "pattern": "an argument does not fit its schema",
}


class _Labels(NamedTuple):
    exact: str
    shared: tuple[str, ...]
    """What the finding could be grouped under, narrowest first."""
    broad: str = ""
    """What it has in common with findings on other tools and fields."""

    @property
    def place(self) -> str:
        """The widest label that still names its tool or field."""
        return self.shared[0 if self.shared[-1] == self.broad else -1]


_Found = tuple[str, _Labels]


class Cause(Struct, frozen=True):
    routes: list[str]
    check: str
    label: str
    """Plain text that may quote a reply, such as `priority: urgent to high`."""
    case_ids: list[str]
    advisory: bool = False
    example: str | None = None
    """One case's own finding, where the label is more general than that."""

    @property
    def route(self) -> str:
        """Where it is, for people to read."""
        return self.routes[0] if len(self.routes) == 1 else plural(len(self.routes), "route")


def causes(diff: Diff) -> list[Cause]:
    """The causes of regressions, largest first. A case is under each of its findings, unless merely flaky."""
    rows: dict[tuple[str, bool], dict[str, list[_Found]]] = defaultdict(lambda: defaultdict(list))
    for case in diff.cases:
        for change in case.checks:
            if change.change == "regressed" and not change.flaky:
                found = change.candidate.findings or [Finding("other", change.candidate.reason or "")]
                rows[change.check, change.advisory][case.route] += [(case.id, _labels(f)) for f in found]
    route_of, every = {case.id: case.route for case in diff.cases}, []
    for (check, advisory), by_route in rows.items():
        for (_, label), members in _widened(by_route).items():
            case_ids = sorted(dict(members))
            routes = sorted({route_of[case_id] for case_id in case_ids})
            every.append(Cause(routes, check, label, case_ids, advisory, _example(label, members)))
    return sorted(every, key=lambda c: (-len(c.case_ids), c.advisory, c.route, c.check, c.label))


def _labels(finding: Finding) -> _Labels:
    kind = finding.kind
    place = show_path((finding.tool, *finding.path) if finding.tool else finding.path, indexes=False)
    if kind in _TOOL_CHANGES:
        return _tool_labels(set(finding.expected), set(finding.actual), _TOOL_CHANGES[kind])
    if kind in _CHANGES or kind in ("changed", "format"):
        return _change_labels(finding, place or "the reply")._replace(broad=_broad_change(finding))
    exact = _line(finding.sentence) or "no reason given"
    if kind == "missing-call":
        return _Labels(exact, (exact,), _TOOL_CHANGES["tool-dropped" if finding.actual else "no-tool-called"])
    if (wording := _BY_RULE.get(kind) or _BY_SENTENCE.get(kind)) is None:
        return _Labels(exact, (exact, "various reasons"))
    if kind in FAULTS.values() and finding.actual:
        exact = _line(f"{wording}: “{finding.actual}”")
    general = _line((f"{place}: " if place else "") + wording.format(_rule(finding.expected)))
    broad = _ACROSS_TOOLS.get(kind, "") if finding.tool else ""
    return _Labels(exact, (general,) if kind in _BY_RULE else (exact, general), broad)


def _rule(expected: Any) -> str:
    if isinstance(expected, list):
        return ", ".join(map(show, expected))
    return f"{expected:.10g}" if isinstance(expected, float) else jsontext.as_text(expected)


def _line(text: str) -> str:
    return clip(text.strip(), _LONGEST_LABEL).replace("\n", " ")


def _tool_labels(expected: set[str], called: set[str], broad: str) -> _Labels:
    added, dropped = ", ".join(sorted(called - expected)), ", ".join(sorted(expected - called))
    if added and dropped:
        exact = f"tool swapped: {dropped} to {added}"
        return _Labels(exact, (exact, f"tool swapped: {dropped} to others", broad), broad)
    exact = f"tool added: {added}" if added else f"tool dropped: {dropped}"
    return _Labels(exact, (exact, broad), broad)


def _change_labels(finding: Finding, place: str) -> _Labels:
    kind, name = finding.kind, _line(place)
    difference = Difference((), finding.expected, finding.actual)
    values = difference.excerpts()
    words = all(isinstance(value, str) and _WORD.fullmatch(value) for value in values)
    exact = f"{name}: {' to '.join(values if words else map(show, values))}{difference.code_points(' to ')}"
    if kind == "changed":
        return _Labels(exact, (exact, f"{name}: changed in various ways"))
    formats = f"format changed from {format_of(finding.expected)} to {format_of(finding.actual)}"
    general = f"{name}: {_CHANGES.get(kind, formats)}"
    return _Labels(general if kind in ("missing", "added") else exact, (general,))


def _broad_change(finding: Finding) -> str:
    """A change's widest label. A field's new value has none, so that a drifting label stays in sight."""
    kind, before, after = finding.kind, finding.expected, finding.actual
    noun = "argument" if finding.tool else "field"
    if kind == "added":
        return f"an optional {noun} was added"  # Production did without it.
    if kind == "missing":
        return f"{'an' if finding.tool else 'a'} {noun} was left out"
    if kind in _CHANGES:
        return _CHANGES[kind]
    if kind == "format":
        return "a value's format changed"
    if not finding.tool:
        return ""
    if format_of(before) != "text":
        return f"{format_of(before)} changed"
    old, new = (set(re.findall(r"\w+", text.casefold())) for text in (before, after))
    return "words were added to a text or dropped" if old < new or new < old else "a text was replaced"


def _widened(by_route: dict[str, list[_Found]]) -> dict[tuple[str | None, str], list[_Found]]:
    """Findings by route and label. The route is None for a fault spread over several tools or fields."""
    cases: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for route, found in by_route.items():
        for case_id, labels in found:
            cases[labels.broad, route, labels.place].add(case_id)
    small = {place for place, own in cases.items() if place[0] and len(own) <= _FEW_CASES}
    spread = Counter(broad for broad, _, _ in small)
    widened: dict[tuple[str | None, str], list[_Found]] = defaultdict(list)
    for route, found in by_route.items():
        rest = []
        for case_id, labels in found:
            place = labels.broad, route, labels.place
            if place in small and spread[labels.broad] >= _FEWEST_MERGED:
                widened[None, labels.broad].append((case_id, labels))
            else:
                rest.append((case_id, labels))
        widened |= {(route, label): members for label, members in _by_place(rest).items()}
    return widened


def _by_place(found: list[_Found]) -> dict[str, list[_Found]]:
    """One route's findings in groups. A group is named by its exact finding if all its cases have that."""
    families = grouped((labels.shared[-1], (case_id, labels)) for case_id, labels in found)
    named: dict[str, list[_Found]] = defaultdict(list)
    for family in families.values():
        for label, members in _narrowed(family):
            exact = {labels.exact for _, labels in members}
            named[exact.pop() if len(exact) == 1 else label] += members
    return named


def _example(label: str, members: list[_Found]) -> str | None:
    return next((labels.exact for _, labels in members if labels.exact != label), None)


def _narrowed(family: list[_Found]) -> Iterator[tuple[str, list[_Found]]]:
    """Groups each finding under the narrowest label that it shares with another case, or else the widest."""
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


class Group(Struct, frozen=True):
    """Causes that hit exactly the same cases. One stray tool call can fail two checks."""

    route: str
    causes: list[Cause]
    case_ids: list[str]

    @property
    def advisory(self) -> bool:
        return all(cause.advisory for cause in self.causes)


def groups(diff: Diff) -> list[Group]:
    """The groups of causes, largest first. Those with a critical case lead, and advisory ones trail."""
    alike = grouped(((cause.route, tuple(cause.case_ids)), cause) for cause in causes(diff))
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


def status_of(case: ChangedCase, change: CheckChange) -> str:
    if change.flaky:
        return "flaky"
    if change.change == "fixed":
        return "accepted" if case.accepted else "fixed"
    return "advisory" if change.advisory else "regressed"
