"""When two tool calls are the same call. The checks and the tool loop must agree on this."""

from collections.abc import Collection, Iterator
from typing import Any

from regress_pipeline.formats.differences import Difference, differences
from regress_pipeline.formats.paths import JsonPath, keys_of, walk
from regress_pipeline.model.conversation import ToolCall


def argument_differences(
    expected: ToolCall, actual: ToolCall, free_text: Collection[str]
) -> list[Difference]:
    """Where the arguments differ, by paths that start with the tool. Those named in `free_text` may."""
    return [
        difference
        for difference in differences(expected.args, actual.args, (expected.name,))
        if not any(
            name in free_text
            for end in range(1, len(difference.path))
            for name in _names(expected.name, difference.path[1 : end + 1])
        )
    ]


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
