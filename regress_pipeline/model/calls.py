"""When two tool calls are the same call. The checks and the tool loop must agree on this."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from regress_pipeline.config.routes import RouteConfig, Tool
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import Difference, differences
from regress_pipeline.formats.equality import ANYTHING, Allowance, Declared, Equality, Loosened, read_loosened
from regress_pipeline.formats.paths import JsonPath, keys_of, walk
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall

WRITTEN_CALL = (
    r"</?(tool_calls?|tool_use|function_calls?)>|<function=|<invoke name=|\[TOOL_CALLS\]|```tool_code"
    r'|<[|\uff5c](python_tag|tool.call)|to=functions\.|^\W*"name": ?"[^"]+",\s*"(arguments|parameters)":'
)
"""A pattern for the ways in which models write a call as text, where it runs no tool."""


class CallMatcher(Struct, frozen=True):
    tools: Sequence[Tool]
    """Those that the model was offered."""
    loosened: Loosened = {}

    @classmethod
    def of(cls, case: Case, route: RouteConfig) -> "CallMatcher":
        """As loose as all the checks on the case make it, which is what the tool loop goes by."""
        return cls(case.offered(route), loosened_arguments([*route.checks, *case.checks]))

    def declared(self, tool: str) -> Declared:
        return Declared.by(next((each.parameters for each in self.tools if each.name == tool), None))

    def differences(self, expected: ToolCall, actual: ToolCall) -> list[Difference]:
        """Where the arguments differ, by paths that start with the tool."""
        if isinstance(actual.args, dict) and not expected.has_args:
            return []
        if jsontext.same(expected.args, actual.args):
            return []
        own: dict[str, list[Allowance]] = {}
        for name, allowances in self.loosened.items():
            for reading in {name, name.removeprefix(f"{expected.name}.")}:
                own.setdefault(reading, []).extend(allowances)
        rules = Equality(self.declared(expected.name), own)
        return list(differences(expected.args, actual.args, (expected.name,), rules))

    def pairs(
        self, expected: Sequence[ToolCall], actual: Sequence[ToolCall]
    ) -> tuple[list[tuple[ToolCall, ToolCall | None]], list[ToolCall]]:
        """Each expected call with the nearest actual call to its tool, if one is left, and the spare calls.

        Equal calls pair first, so that neither a near miss nor a call that leaves its arguments free can take
        another's partner.
        """
        spare, partners = list(actual), dict[int, ToolCall]()
        in_turn = sorted(enumerate(expected), key=lambda item: not item[1].has_args)
        for only_equal in (True, False):
            for number, call in in_turn:
                if number not in partners and (found := self._nearest(call, spare, only_equal)) is not None:
                    partners[number] = spare.pop(found)
        return [(call, partners.get(number)) for number, call in enumerate(expected)], spare

    def _nearest(self, expected: ToolCall, calls: list[ToolCall], only_equal: bool) -> int | None:
        distances = {
            index: (len(self.differences(expected, call)), not jsontext.same(expected.args, call.args))
            for index, call in enumerate(calls)
            if call.name == expected.name
        }
        nearest = min(distances, key=distances.__getitem__, default=None)
        return None if nearest is None or (only_equal and distances[nearest][0]) else nearest

    def logged_call(
        self, call: ToolCall, logged: Sequence[ToolCall], served: Sequence[ToolCall]
    ) -> ToolCall | None:
        """The logged call that this one repeats. Equal calls are served in the order of their rounds."""
        matches = [
            old
            for old in sorted(logged, key=lambda old: (old.round or 0, not old.has_args))
            if old.name == call.name and not self.differences(old, call)
        ]
        unused = unserved(matches, served)
        exact = [old for old in unused if jsontext.same(old.args, call.args)]
        return next(iter(exact or unused or matches[-1:]), None)


def unserved(logged: Sequence[ToolCall], served: Sequence[ToolCall]) -> list[ToolCall]:
    return [call for call in logged if not any(call is used for used in served)]


def loosened_arguments(checks: Iterable[dict[str, Any]]) -> dict[str, list[Allowance]]:
    """From entries of `checks`, which are valid."""
    found: dict[str, list[Allowance]] = {}
    for check in checks:
        free = check.get("free_text") or []
        for name in filter(None, [free] if isinstance(free, str) else free):
            found.setdefault(name, []).append(ANYTHING)
        if check.get("type") == "tool-args":
            for name, allowances in read_loosened(check.get("loosen") or {}).items():
                found.setdefault(name, []).extend(allowances)
    return found


def named_arguments(call: ToolCall, name: str) -> Iterator[tuple[JsonPath, Any]]:
    """The paths and values that `tool.argument`, `tool.argument.inner` or a bare `argument` names."""
    return ((path, value) for path, value in walk(call.args) if name in _names(call.name, path))


def argument_names(call: ToolCall) -> set[str]:
    return {name for path, _ in walk(call.args) for name in _names(call.name, path)}


def _names(tool: str, path: JsonPath) -> tuple[str, ...]:
    """What a user may call the argument at a path. The items of a list have no names of their own."""
    if isinstance(path[-1], int):
        return ()
    bare = ".".join(keys_of(path))
    return bare, f"{tool}.{bare}"
