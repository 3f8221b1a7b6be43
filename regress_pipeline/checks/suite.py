"""Which checks stand on which case. This is settled before any model is called."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from regress_pipeline.checks.built_in import Completed, ToolOffered
from regress_pipeline.checks.catalog import InvalidCheck, parse_check
from regress_pipeline.checks.check import Check
from regress_pipeline.checks.judges.kinds import ModelCheck
from regress_pipeline.checks.parser import Parser, route_parsers
from regress_pipeline.checks.types.assert_set import AssertSet
from regress_pipeline.checks.types.pairwise import Pairwise
from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import RegressError, nearest, plural, some
from regress_pipeline.formats.validation import Problem
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case, by_route
from regress_pipeline.model.diff import COMPLETED
from regress_pipeline.model.reference import notes_on_invented, reference_of
from regress_pipeline.model.templates import is_template

_TEMPLATED = ("value", "assert")
_EXPECTED_VARIABLE = re.compile(r"\{[{%][^{}]*\bexpected(_output)?\b")


class Assignment(Struct):
    case: Case
    check: Check
    _applies: bool | None = None
    parser: Parser | None = None

    @property
    def applies(self) -> bool:
        if self._applies is None:
            self._applies = self.check.applies(self.case)
        return self._applies

    @property
    def reads_parsed(self) -> bool:
        return self.parser is not None and not self.check.reads_raw_text

    @property
    def is_preference(self) -> bool:
        return isinstance(self.check, Pairwise) and not self.check.negated


class Suite(Struct, frozen=True):
    assignments: list[Assignment]
    notes: list[str]


def route_checks(project: Project) -> dict[str, list[Check | None]]:
    """The checks of regress.yaml, validated. None stands for one whose value waits for a case's variables."""
    checks: dict[str, list[Check | None]] = {route: [] for route in project.config.routes}
    problems: list[Problem] = []
    for route, settings in project.config.routes.items():
        for index, entry in enumerate(settings.checks):
            waiting = [key for key in _TEMPLATED if is_template(entry.get(key))]
            check = None
            try:
                check = parse_check(entry, project, route=settings)
            except InvalidCheck as invalid:
                certain = [p for p in invalid.problems if not (waiting and set(p.key[:1]) <= set(waiting))]
                problems += [problem.under("routes", route, "checks", index) for problem in certain]
            checks[route].append(None if waiting else check)
    if problems:
        raise project.source.error(problems)
    return checks


def build_suite(project: Project, golden: GoldenSet) -> Suite:
    checks_of, parsers = route_checks(project), route_parsers(project)
    assignments, unchecked = [], []
    parsed: dict[str, Check] = {}

    def for_case(case: Case, entry: dict[str, Any]) -> Check:
        route = project.config.route(case.route)
        try:
            if any(is_template(entry.get(key)) for key in _TEMPLATED):
                return parse_check(entry, project, case.variables, route)
            if (key := repr([case.route, entry])) not in parsed:
                parsed[key] = parse_check(entry, project, route=route)
            return parsed[key]
        except InvalidCheck as error:
            cause = error.problems[0]
            source = project.config.datasets[golden.version].file or golden.path
            raise RegressError(f"{source}: case {case.id!r}, check {entry.get('type')}: {cause}") from None

    for case in golden.cases:
        route = project.config.route(case.route)
        shared = zip(checks_of.get(case.route, []), route.checks, strict=True)
        checks = [check or for_case(case, entry) for check, entry in shared]
        checks += [for_case(case, entry) for entry in case.checks]
        parser = parsers.get(case.route)
        # A floor has to read production's text to tell, which waits until it is run.
        own = [Assignment(case, c, None if c.usual_rate else c.applies(case), parser) for c in checks]
        if not reference_of(case, route).is_trusted:
            offered = [tool.name for tool in case.offered(route)]
            own.append(Assignment(case, ToolOffered(type=ToolOffered.type_name, offered=offered), True))
        if case.expected_output is not None and not _uses_expected([*route.checks, *case.checks], checks):
            own.append(Assignment(case, for_case(case, {"type": "equals"}), parser=parser))
        if not any(not assignment.check.advisory and assignment.applies for assignment in own):
            is_slip = case.route not in project.config.routes and nearest(case.route, project.config.routes)
            if project.config.referee_of(case.route) and not is_slip:
                own = with_completed(own, {case.route}, [case])
            else:
                unchecked.append(case)
        assignments += own
    if unchecked:
        raise _unchecked(project, unchecked)
    _require_one_kind_per_row(assignments)
    notes = [*_notes(project, checks_of, golden.cases), *notes_on_invented(golden.cases, project.config)]
    return Suite(assignments, notes)


def _uses_expected(entries: Sequence[dict[str, Any]], checks: Sequence[Check]) -> bool:
    """Whether a check gates on the expected output, or the user has made its `equals` advisory."""
    return any(
        check.uses_expected_output or _EXPECTED_VARIABLE.search(repr(entry))
        for entry, check in zip(entries, checks, strict=True)
        if not check.advisory or check.row == "equals"
    )


def judged_only(assignments: Iterable[Assignment]) -> Iterator[Assignment]:
    """The checks that ask a model, also from within sets."""
    for assignment in assignments:
        case, check = assignment.case, assignment.check
        if isinstance(check, AssertSet):
            yield from judged_only(Assignment(case, m, True, assignment.parser) for m in check.counting(case))
        elif isinstance(check, ModelCheck) and assignment.applies:
            yield assignment


def with_completed(
    assignments: Sequence[Assignment], routes: Collection[str], more: Sequence[Case] = ()
) -> list[Assignment]:
    """With that check on the cases of those routes which lack it. `more` are cases that have no other."""
    done = {a.case.id for a in assignments if isinstance(a.check, Completed)}
    cases = {
        c.id: c for c in (*(a.case for a in assignments), *more) if c.route in routes and c.id not in done
    }
    may_be_empty = {a.case.id for a in assignments if a.case.expected_text == "" or _expects_nothing(a)}
    checks = {empty: Completed(type=COMPLETED, may_be_empty=empty) for empty in (True, False)}
    return [
        *assignments,
        *(Assignment(case, checks[name in may_be_empty], True) for name, case in cases.items()),
    ]


def _expects_nothing(assignment: Assignment) -> bool:
    return assignment.check.type == "equals" and vars(assignment.check)["value"] == ""


def _unchecked(project: Project, cases: Sequence[Case]) -> RegressError:
    lines = []
    for route, ids in grouped((case.route, case.id) for case in cases).items():
        close = None if route in project.config.routes else nearest(route, project.config.routes)
        lines.append(
            f"No check gates {plural(len(ids), 'case')} of route {route!r} ({some(ids)}), "
            f"so any reply would pass. Under routes.{route}.checks in {project.source.path.name}, add one "
            "that applies and is not advisory."
            + (f" Is the route {close!r} meant to be it?" if close else "")
        )
    return RegressError("\n".join(lines))


def _require_one_kind_per_row(assignments: Sequence[Assignment]) -> None:
    advisory: dict[tuple[str, str], bool] = {}
    for (route, _), check in {(a.case.route, id(a.check)): a.check for a in assignments}.items():
        if advisory.setdefault((route, check.row), check.advisory) != check.advisory:
            raise RegressError(
                f"On route {route!r}, an advisory check and a gating one share the row {check.row!r}. "
                "Give one of them a `name` of its own."
            )


def _notes(
    project: Project, checks_of: dict[str, list[Check | None]], cases: Sequence[Case]
) -> Iterator[str]:
    cases_of = by_route(cases)
    for route, checks in checks_of.items():
        if route not in cases_of:
            yield f"Route {route} has no case in this dataset, so it was not tested."
            continue
        for index, check in enumerate(checks):
            try:
                if check is not None:
                    yield from (
                        f"Check {check.row} on {route}: {doubt}" for doubt in check.doubts(cases_of[route])
                    )
            except RegressError as error:
                problem = Problem(("routes", route, "checks", index), str(error))
                raise project.source.error([problem]) from None
