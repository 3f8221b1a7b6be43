"""The parts of replies that nothing read, on routes that have no referee. The verdict's line names them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.formats.paths import listed, split_path
from regress_pipeline.gate.assessment import Assessment
from regress_pipeline.gate.evidence import Row
from regress_pipeline.model.case import Case, by_route
from regress_pipeline.model.diff import WORDS

_ON_CALLS = ("tool-set", "tool-args")


def unread_routes(rows: Sequence[Row]) -> list[str]:
    return sorted({row.route for row in rows} - _reading(rows).keys())


def unread_parts(assessment: Assessment) -> dict[str, list[str]]:
    """Of the routes on which a check read something."""
    refereed = {sample.case.route for sample, outcome in assessment.referees if outcome.type == WORDS}
    cases = by_route(assessment.cases)
    parts = {
        route: list(_parts(assessment.config.route(route), cases[route], checks))
        for route, checks in sorted(_reading(assessment.rows).items())
        if route not in refereed
    }
    return {route: own for route, own in parts.items() if own}


def _reading(rows: Sequence[Row]) -> dict[str, set[str]]:
    checks = defaultdict(set)
    for row in rows:
        if row.reads and row.cases and not row.advisory:
            checks[row.route].add(row.part_of or row.check)
    return checks


def _parts(route: RouteConfig, cases: Sequence[Case], reading: set[str]) -> Iterator[str]:
    entries = [*route.checks, *(entry for case in cases for entry in case.checks)]
    entries = [entry for entry in entries if (entry.get("name") or entry["type"]) in reading]
    yield from dict.fromkeys(name for entry in entries for name in listed(entry.get("free_text")))
    aimed = [listed(e.get("value") if e["type"] == "fields" else e.get("field")) for e in entries]
    has_own_row = reading - {entry.get("name") or entry["type"] for entry in entries}
    if has_own_row or any(
        not own and e["type"] not in _ON_CALLS for e, own in zip(entries, aimed, strict=True)
    ):
        return  # A check reads all of the text.
    fields = {split_path(str(name))[0] for own in aimed for name in own}
    documents = [case.expect.json_ for case in cases if isinstance(case.expect.json_, dict)]
    yield from dict.fromkeys(key for document in documents for key in document if key not in fields)
    answered = (case for case in cases if case.expect.json_ is None and not case.stops_at_the_call)
    if any((case.expected_text or "").strip() for case in answered):
        yield "the text"
