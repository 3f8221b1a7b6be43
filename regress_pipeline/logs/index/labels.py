"""The parts of an output that may be labels. Which of them are is known only from the whole log."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.formats.jsontext import MAX_DEPTH

MAX_FIELDS = 32
_FIELD_DEPTH = 3

_decode = msgspec.json.Decoder().decode
_Scalar = str | int | float | bool | None
_decode_flat = msgspec.json.Decoder(dict[str, _Scalar | list[_Scalar]]).decode


def fields_of_each(outputs: Sequence[str]) -> list[dict[str, Any] | None]:
    """`fields_of` each. Where every object is flat and small, as is usual, parsing it is enough."""
    with suppress(msgspec.DecodeError, ValueError):
        found = [
            _decode_flat(output if output[0] == "{" else _unfenced(output)) if "{" in output else None
            for output in outputs
        ]
        if max(map(len, filter(None, found)), default=0) <= MAX_FIELDS:
            return found
    return [fields_of(output) if "{" in output else None for output in outputs]


def fields_of(output: str) -> dict[str, Any] | None:
    """The values in an output's JSON object by dotted path, or None if it holds no object."""
    nested = output.rfind("{") > output.find("{")  # Finding is far faster than counting.
    shallow = not (nested or "[" in output) or output.count("{") + output.count("[") <= MAX_DEPTH
    value = _value(output) if shallow else extract_json(output)
    if type(value) is not dict:
        return None
    return _flattened(value, "", {}, 1) if nested or len(value) > MAX_FIELDS else value


def _value(output: str) -> Any:
    """`extract_json`, with short cuts for the usual outputs."""
    try:
        return _decode(_unfenced(output))
    except (msgspec.DecodeError, ValueError):
        # Only a fence, a closing tag or a byte order mark can set JSON apart from what surrounds it.
        marked = "```" in output or "~~~" in output or "</" in output or output.startswith("\ufeff")
        return extract_json(output) if marked else None


def _unfenced(output: str) -> str:
    return output[7:-3] if output.startswith("```json") and output.endswith("```") else output


def _flattened(value: dict[str, Any], prefix: str, fields: dict[str, Any], depth: int) -> dict[str, Any]:
    for name in sorted(value):
        if len(fields) == MAX_FIELDS:
            break
        if type(value[name]) is dict and depth < _FIELD_DEPTH:
            _flattened(value[name], f"{prefix}{name}.", fields, depth + 1)
        else:
            fields[prefix + name] = value[name]
    return fields
