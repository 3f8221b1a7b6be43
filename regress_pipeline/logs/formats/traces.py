"""The reader for every format in which a row is a model call, or holds spans that are.

A file is read twice. The first pass keeps only hashes and ids, to learn which calls belong together. The
second holds a call just until the last call of its turn has come.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple, Protocol

from regress_pipeline.logs.containers import rows as containers
from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError
from regress_pipeline.logs.formats.joining import Link, chains, link_of, turn_of
from regress_pipeline.logs.formats.values import Json, name
from regress_pipeline.logs.rejects import Rejects, UnusableError
from regress_pipeline.logs.sources.files import LogFile
from regress_pipeline.logs.turn import Scanned, Turn, outline_of

_REPEAT = "a span that repeats the model call of another"
_MAX_ANCESTORS = 200  # Also ends a loop of parents.


class Format(Protocol):
    """A module in this package. Its name is its value of `logs.format`."""

    RANK: int
    """Where two formats recognise a row, the lower rank reads it: the particular before the general."""

    def recognises(self, row: Json) -> bool: ...

    def entries(self, row: Json) -> Iterator[Entry]: ...


@dataclass(frozen=True, slots=True)
class _Plan:
    chain: list[int]
    own: int
    line: int
    route: str | None


class TraceReader:
    """A turn's position is the number, among the file's entries, of the call that ends it."""

    def __init__(self, formats: Sequence[Format], route_field: str | None) -> None:
        """Each row is read in the first of `formats` that recognises it, or else in the last."""
        self._formats = formats
        self._route_field = route_field
        self.passed_over = Rejects()
        """After a scan, the sound rows that are no chat calls. They are no part of the rejected share."""

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        self.passed_over = Rejects()
        for plan, calls in self._gather(file, self._plans(file, rejects, self.passed_over)):
            try:
                with _shaped():
                    outline = outline_of(turn_of(calls, plan.own, plan.route))
            except UnusableError as cause:
                rejects.add(str(cause), file.name, plan.line)
            else:
                yield plan.line, plan.chain[-1], outline

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        order = list(positions)
        wanted = set(order)
        plans = [plan for plan in self._plans(file, Rejects(), Rejects()) if plan.chain[-1] in wanted]
        try:
            turns = {p.chain[-1]: turn_of(calls, p.own, p.route) for p, calls in self._gather(file, plans)}
            return iter([turns[position] for position in order])
        except (KeyError, UnusableError):
            raise file.changed() from None

    def _entries(self, file: LogFile, rejects: Rejects) -> Iterator[tuple[int, Entry]]:
        for line, page in containers.rows(file, rejects):
            for row in unpaged(page):
                try:
                    with _shaped():
                        chosen = next((f for f in self._formats[:-1] if f.recognises(row)), self._formats[-1])
                        entries = list(chosen.entries(row))
                except UnusableError as cause:
                    rejects.add(str(cause), file.name, line)
                else:
                    yield from ((line, entry) for entry in entries)

    def _plans(self, file: LogFile, rejects: Rejects, passed_over: Rejects) -> list[_Plan]:
        tree = _Tree(self._route_field)
        links: dict[int, Link] = {}
        faults: dict[int, str] = {}
        for number, (line, entry) in enumerate(self._entries(file, rejects)):
            tree.add(line, entry)
            try:
                with _shaped():
                    links[number] = link_of(entry.read(), entry.trace)
            except NotChatError as cause:
                passed_over.add(str(cause), file.name, line)
            except UnusableError as cause:
                faults[number] = str(cause)
        # A framework and the SDK under it may each log the same call. The innermost is what was sent.
        outer = {above for number in links for above in tree.ancestors(number)}
        for number in sorted(outer.intersection(links)):
            del links[number]
            passed_over.add(_REPEAT, file.name, tree.spans[number].line)
        for number, fault in faults.items():
            repeats = number in outer or any(above in links for above in tree.ancestors(number))
            (passed_over if repeats else rejects).add(
                _REPEAT if repeats else fault, file.name, tree.spans[number].line
            )
        return [
            _Plan(chain, own, tree.spans[chain[-own]].line, tree.route(chain[-own]))
            for chain, own in chains(links)
        ]

    def _gather(self, file: LogFile, plans: list[_Plan]) -> Iterator[tuple[_Plan, list[ModelCall]]]:
        needed = Counter(number for plan in plans for number in plan.chain)
        due: defaultdict[int, list[_Plan]] = defaultdict(list)
        for plan in plans:
            due[max(plan.chain)].append(plan)
        held: dict[int, ModelCall] = {}
        for number, (_, entry) in enumerate(self._entries(file, Rejects())):
            if not due:
                return
            if number in needed:
                try:
                    with _shaped():
                        held[number] = entry.read()
                except UnusableError:
                    raise file.changed() from None
            for plan in due.pop(number, ()):
                yield plan, [held[member] for member in plan.chain]
                for member in plan.chain:
                    needed[member] -= 1
                    if not needed[member]:
                        del held[member]


def unpaged(row: Json) -> list[Json]:
    """A saved page of an API's listing has its rows under `data`."""
    rows = row.get("data")
    is_page = row.keys() <= {"data", "meta", "next_cursor", "total", "page", "page_size", "total_pages"}
    return rows if is_page and isinstance(rows, list) and all(isinstance(r, dict) for r in rows) else [row]


@contextmanager
def _shaped() -> Iterator[None]:
    """Any field of a row may hold any type, and one such row must not stop the rest."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError, OverflowError):
        raise UnusableError("a field does not have the shape that the format gives it") from None


class _Span(NamedTuple):
    line: int
    parent: int | None
    chosen_route: str | None
    route: str | None
    fallback_route: str | None


class _Tree:
    """Which span lies under which, and so the route of a call. Spans come in any order."""

    def __init__(self, route_field: str | None) -> None:
        self.spans: list[_Span] = []
        self._numbers: dict[int, int] = {}
        self._route_field = route_field

    def add(self, line: int, entry: Entry) -> None:
        if entry.span:
            self._numbers[hash((entry.trace, entry.span))] = len(self.spans)
        parent = hash((entry.trace, entry.parent)) if entry.parent and entry.parent != entry.span else None
        chosen = name(entry.fields, self._route_field) if self._route_field else None
        routes = (route and intern(route) for route in (chosen, entry.route, entry.fallback_route))
        self.spans.append(_Span(line, parent, *routes))

    def ancestors(self, number: int) -> Iterator[int]:
        """The nearest first."""
        for _ in range(_MAX_ANCESTORS):
            parent = self.spans[number].parent
            if parent is None or parent not in self._numbers:
                return
            number = self._numbers[parent]
            yield number

    def route(self, number: int) -> str | None:
        spans = [self.spans[n] for n in (number, *self.ancestors(number))]
        if self._route_field:
            return next((span.chosen_route for span in spans if span.chosen_route), None)
        routes = [*(span.route for span in spans), *(span.fallback_route for span in reversed(spans))]
        return next(filter(None, routes), None)
