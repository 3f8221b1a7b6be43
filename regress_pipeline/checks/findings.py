"""Findings and warnings that several checks share."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.errors import nearest, suggest
from regress_pipeline.formats.differences import Difference, clip, look_alike, show
from regress_pipeline.formats.paths import ABSENT
from regress_pipeline.model.calls import argument_names
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.finding import QUOTED_NUMBER, Finding, format_of
from regress_pipeline.model.reply import Reply

_MOST_SENTENCES = 5
_EXCERPT = 200


def joined(sentences: Iterable[str]) -> str:
    """The sentences as one reason."""
    texts = list(sentences)
    if len(texts) > _MOST_SENTENCES:
        texts[_MOST_SENTENCES:] = [f"and {len(texts) - _MOST_SENTENCES} more"]
    return "; ".join(texts)


def changed(difference: Difference, tool: str | None = None) -> Finding:
    """A value that is not the expected one. With `tool`, the difference's path starts with its name."""
    before, after = difference.before, difference.after
    expected, actual = (None if value is ABSENT else value for value in (before, after))
    path = difference.path if tool is None else difference.path[1:]
    return Finding(_kind_of_change(before, after), str(difference), expected, actual, path, tool)


def _kind_of_change(before: Any, after: Any) -> str:
    if before is ABSENT or after is ABSENT:
        return "added" if before is ABSENT else "missing"
    if isinstance(before, str) and isinstance(after, str):
        if before.split() == after.split():
            return "white-space"
        if look_alike(before, after):
            return "look-alike"
        if before.casefold() == after.casefold():
            return "letter-case"
        if (letters := re.sub(r"[\W_]+", "", before)) and letters == re.sub(r"[\W_]+", "", after):
            return "changed" if format_of(before) == QUOTED_NUMBER else "punctuation"  # -5 is not 5.
    return "changed" if format_of(before) == format_of(after) else "format"


def in_text(kind: str, sentence: str, reply: Reply, expected: Any = None) -> Finding:
    """A fault of the text as a whole. The reply is stored already, so its start is enough here."""
    return Finding(kind, sentence, expected, clip(reply.output, _EXCERPT))


def no_json(reply: Reply) -> Finding:
    if not reply.output.strip():
        return in_text("empty", "the reply is empty", reply)
    return in_text("no-json", f"the reply holds no JSON: {show(reply.output)}", reply)


def broken_arguments(call: ToolCall) -> Finding:
    sentence = f"{call.name}: arguments are not a JSON object: {show(call.args)}"
    return Finding("broken-arguments", sentence, actual=call.args, tool=call.name)


def unknown_arguments(names: Collection[str], cases: Sequence[Case], route: RouteConfig) -> Iterator[str]:
    """An argument is known if production passed it, or if a tool that is offered declares it."""
    if not names:
        return
    calls = [call for case in cases for call in case.expect.tools or []]
    known = {name for call in calls for name in argument_names(call)}
    tools = {id(tool): tool for case in cases for tool in case.offered(route)}
    for tool in tools.values():
        if isinstance(declared := tool.parameters.get("properties"), dict):
            known |= argument_names(ToolCall(name=tool.name, args=dict.fromkeys(declared)))
    for name in names:
        if known and name not in known:
            qualified = [path for path in known if "." in path]
            yield f"no expected call has the argument {name!r}. {suggest(name, qualified)}"


def unknown_tools(names: Sequence[str], cases: Sequence[Case]) -> Iterator[str]:
    known = {call.name for case in cases for call in case.expect.tools or []}
    known |= {tool.name for case in cases for tool in case.tools or []}
    return unknown_names(names, known, "no case has the tool")


def unknown_names(names: Iterable[str], known: set[str], doubt: str) -> Iterator[str]:
    """Only those that look misspelt."""
    for name in names:
        if name not in known and (close := nearest(name, known)):
            yield f"{doubt} {name!r}. Did you mean {close!r}?"
