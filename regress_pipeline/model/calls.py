"""When two tool calls are the same call. The checks and the tool loop must agree on this."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from regress_pipeline.formats.differences import Difference, differences
from regress_pipeline.model.conversation import ToolCall


def argument_differences(
    expected: ToolCall, actual: ToolCall, free_text: Collection[str]
) -> list[Difference]:
    """Where the arguments differ. Those named in `free_text` may."""
    return [
        difference
        for difference in differences(expected.args, actual.args, expected.name)
        if not any(_is_named(path, expected.name, free_text) for path in _with_parents(difference.path))
    ]


def named_arguments(call: ToolCall, name: str) -> Iterator[tuple[str, Any]]:
    """The paths and values that `tool.argument`, `tool.argument.inner` or a bare `argument` names."""
    for path, value in _walk(call.args, call.name):
        if _is_named(path, call.name, [name]):
            yield path, value


def argument_names(call: ToolCall) -> set[str]:
    paths = {_without_indexes(path) for path, _ in _walk(call.args, call.name)}
    return paths | {path.removeprefix(f"{call.name}.") for path in paths}


def _walk(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}", inner
            yield from _walk(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _walk(item, f"{path}[{index}]")


def _without_indexes(path: str) -> str:
    return re.sub(r"\[\d+\]", "", path)


def _is_named(path: str, tool: str, names: Collection[str]) -> bool:
    path = _without_indexes(path)
    return path in names or path.removeprefix(f"{tool}.") in names


def _with_parents(path: str) -> Iterator[str]:
    while "." in path:
        yield path
        path = path.rpartition(".")[0]
