"""The JSON in a model's reply, found the way an app would find it. Nothing is ever repaired."""

import re
from collections.abc import Iterator
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import leaves

NO_JSON: Any = object()

_TAGS = "think|thinking|thought|reasoning|reflection|scratchpad"
_REASONING_START = re.compile(rf"<({_TAGS})(?:\s[^<>]{{0,200}})?>", re.IGNORECASE)
_REASONING_END = re.compile(rf"</({_TAGS})\s*>", re.IGNORECASE)
_FENCE_START = re.compile(r"(?:```|~~~)[`~]*(?:[A-Za-z][\w+-]{0,20})?\s*")
_FENCE_END = re.compile(r"\s*(?:```|~~~|\Z)[`~]*")
_MAX_FENCES = 20


def extract_json(text: str) -> Any:
    """The value that remains once reasoning tags and code fences are removed, or NO_JSON."""
    for answer in _answers(text.lstrip("\ufeff").strip()):
        try:
            return jsontext.loads(answer)
        except jsontext.JsonError:
            if not _REASONING_START.match(answer) and not _reasons_first(answer):
                return next((value for value, _, _ in _fenced_values(answer)), NO_JSON)
    return NO_JSON


def _answers(text: str) -> Iterator[str]:
    """The text, then what follows each block of reasoning. Some servers leave out the opening tag."""
    yield text
    for _, end in zip(range(_MAX_FENCES), _REASONING_END.finditer(text), strict=False):
        yield text[end.end() :].strip()


def _reasons_first(text: str) -> bool:
    """Whether reasoning ends in this text, rather than a closing tag being quoted inside fenced JSON."""
    end = _REASONING_END.search(text)
    return end is not None and not any(start < end.start() < stop for _, start, stop in _fenced_values(text))


def _fenced_values(text: str) -> Iterator[tuple[Any, int, int]]:
    """Each fenced value and its span. The parser finds the end, as a string may itself hold a fence."""
    position = 0
    for _ in range(_MAX_FENCES):
        if not (fence := _FENCE_START.search(text, position)):
            return
        position = fence.end()
        try:
            value, end = jsontext.value_at(text, position)
        except jsontext.JsonError:
            continue
        if closing := _FENCE_END.match(text, end):
            yield value, position, end
            position = closing.end()


def as_written(output: str) -> str:
    """What a model wrote. Of JSON, that is its texts, without the brackets and escapes of JSON itself."""
    if output.lstrip().startswith(("{", "[", "```json")):
        value = extract_json(output)
        if isinstance(value, dict) or (isinstance(value, list) and output.rstrip().endswith(("]", "```"))):
            return "\n".join(each for _, each in leaves(value) if isinstance(each, str)) or output
    return output
