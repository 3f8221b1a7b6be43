"""An answer as a person types it: one call on each line, a blank line between rounds, and then its text."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats import jsontext
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.transcript import Transcript

_CALL = re.compile(r"\s*([\w.-]+)\((.*)\)\s*")


def call_text(call: dict[str, Any]) -> str:
    return f"{call['name']}({jsontext.as_text(call.get('args'))})"


def calls_text(calls: Sequence[dict[str, Any]]) -> str:
    rounds = groupby(calls, lambda call: call.get("round") or 0)
    return "\n\n".join("\n".join(map(call_text, made)) for _, made in rounds)


def read_answer(text: str, tools: Sequence[str]) -> Transcript:
    """With no `tools` to call, all of it is text."""
    lines, calls, number = text.strip().splitlines(), list[ToolCall](), 0
    while lines and tools and ((found := _CALL.fullmatch(lines[0])) or not lines[0].strip()):
        del lines[0]
        if found is None:
            number = (calls[-1].round or 0) + 1
            continue
        if found[1] not in tools:
            raise RegressError(
                f"the right answer calls {found[1]!r}, which is no tool. {suggest(found[1], tools)}"
            )
        calls.append(ToolCall(name=found[1], args=found[2], round=number))
        if not isinstance(calls[-1].args, dict):
            raise RegressError(
                f"the right answer's arguments to {found[1]} are not a JSON object. "
                f'Write them as in {found[1]}({{"name": "value"}}), with straight quotes.'
            )
    if lines and (name := lines[0].strip().partition("(")[0]) in tools and "(" in lines[0]:
        raise RegressError(
            f"the right answer's call to {name} is not whole. Write it on one line, up to its `)`."
        )
    return Transcript.of("\n".join(lines), calls)
