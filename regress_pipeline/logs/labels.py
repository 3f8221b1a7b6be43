"""The parts of an output that may be labels. Which of them are is known only from the whole log."""

from typing import Any

import msgspec

from regress_pipeline.storage.lenient import extract_json

MAX_FIELDS = 32
_MAX_DEPTH = 3

_decode = msgspec.json.Decoder().decode


def may_be_json(output: str) -> bool:
    return "{" in output


def fields_of(output: str) -> dict[str, Any] | None:
    """The values in an output's JSON object by dotted path, or None if it holds no object."""
    bare = output[7:-3] if output.startswith("```json") and output.endswith("```") else output
    try:
        value = _decode(bare)
    except (ValueError, RecursionError):
        # Only a fence, a closing tag or a byte order mark can set JSON apart from what surrounds it.
        marked = "```" in output or "~~~" in output or "</" in output or output.startswith("\ufeff")
        value = extract_json(output) if marked else None
    if type(value) is not dict:
        return None
    if len(value) > MAX_FIELDS or bare.count("{") > 1:
        return _flattened(value, "", {}, 1)
    return value


def _flattened(value: dict[str, Any], prefix: str, fields: dict[str, Any], depth: int) -> dict[str, Any]:
    for name in sorted(value):
        if len(fields) == MAX_FIELDS:
            break
        if type(value[name]) is dict and depth < _MAX_DEPTH:
            _flattened(value[name], f"{prefix}{name}.", fields, depth + 1)
        else:
            fields[prefix + name] = value[name]
    return fields
