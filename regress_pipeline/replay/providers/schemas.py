"""What each vendor's structured output can do with a route's JSON schema."""

import copy
from collections.abc import Iterator
from typing import Any

from regress_pipeline.formats import jsontext

Schema = dict[str, Any]

_NAMED = ("properties", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "anyOf", "allOf", "oneOf")
_STRICT_KEYS = {
    *_NAMED,
    *("type", "items", "anyOf", "enum", "const", "$ref", "$schema", "required", "additionalProperties"),
    *("title", "description", "pattern", "format", "minItems", "maxItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
)


def _nodes(schema: Any) -> Iterator[Schema]:
    if isinstance(schema, list):
        for item in schema:
            yield from _nodes(item)
    elif isinstance(schema, dict):
        yield schema
        for key in _NAMED:
            if isinstance(schema.get(key), dict):
                yield from _nodes(list(schema[key].values()))
        for key in _NESTED:
            yield from _nodes(schema.get(key))


def _is_strict(node: Schema) -> bool:
    if not node.keys() <= _STRICT_KEYS or node.get("format", "date") not in _FORMATS:
        return False
    if "$ref" in node:
        return len(node) == 1
    types = node["type"] if isinstance(node.get("type"), list) else [node.get("type")]
    if "object" in types:
        required = set(node.get("required", ())) == set(node.get("properties", ()))
        return required and "properties" in node and node.get("additionalProperties") is False
    if "array" in types:
        return isinstance(node.get("items"), dict)
    return "type" in node or "anyOf" in node


def for_openai(schema: Schema) -> dict[str, Any]:
    """The schema as written. It is strict only if OpenAI would accept it as that."""
    strict = schema.get("type") == "object" and "anyOf" not in schema and all(map(_is_strict, _nodes(schema)))
    return {"name": "response", "schema": schema, "strict": strict}


def enforceable(schema: Schema) -> Schema:
    """As Anthropic's SDK would send it.

    That closes every object, so a schema with an open one is left alone.
    """
    from anthropic import transform_schema

    if any(node.get("type") == "object" and "properties" not in node for node in _nodes(schema)):
        return for_anthropic(schema)
    try:
        return transform_schema(schema)
    except (ValueError, TypeError, AssertionError, AttributeError):
        return for_anthropic(schema)


def for_anthropic(schema: Schema) -> Schema:
    """Anthropic has only a strict mode, which needs closed objects and takes bounds only as prose.

    An object that asks for keys it doesn't list stays open: closing it would force wrong replies.
    """
    schema = copy.deepcopy(schema)
    for node in _nodes(schema):
        if node.get("properties"):
            node.setdefault("additionalProperties", False)
        keys = [key for key in _BOUNDS if key in node and not (key == "minItems" and node[key] in (0, 1))]
        if bounds := {key: node.pop(key) for key in keys}:
            node["description"] = f"{node.get('description', '')} {jsontext.dumps(bounds)}".lstrip()
    return schema
