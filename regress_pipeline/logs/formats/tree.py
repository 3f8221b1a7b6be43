"""Which span lies under which, and so the route of a call. Spans come in any order."""

from collections.abc import Iterator
from sys import intern
from typing import NamedTuple

from regress_pipeline.logs.formats.call import Entry
from regress_pipeline.logs.formats.values import name

_MAX_ANCESTORS = 200  # Also ends a loop of parents.


class Node(NamedTuple):
    line: int
    parent: int | None
    chosen_route: str | None
    route: str | None
    fallback_route: str | None


class Tree:
    def __init__(self, route_field: str | None) -> None:
        self.nodes: list[Node] = []
        self._numbers: dict[int, int] = {}
        self._route_field = route_field

    def add(self, line: int, entry: Entry) -> None:
        if entry.span:
            self._numbers[hash((entry.trace, entry.span))] = len(self.nodes)
        parent = hash((entry.trace, entry.parent)) if entry.parent and entry.parent != entry.span else None
        chosen = name(entry.fields, self._route_field) if self._route_field else None
        routes = (route and intern(route) for route in (chosen, entry.route, entry.fallback_route))
        self.nodes.append(Node(line, parent, *routes))

    def ancestors(self, number: int) -> Iterator[int]:
        """The nearest first."""
        for _ in range(_MAX_ANCESTORS):
            parent = self.nodes[number].parent
            if parent is None or parent not in self._numbers:
                return
            number = self._numbers[parent]
            yield number

    def route(self, number: int) -> str | None:
        nodes = [self.nodes[n] for n in (number, *self.ancestors(number))]
        if self._route_field:
            return next((node.chosen_route for node in nodes if node.chosen_route), None)
        routes = [*(node.route for node in nodes), *(node.fallback_route for node in reversed(nodes))]
        return next(filter(None, routes), None)
