"""A tool's own definition, cut down to rules that a check can run."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from regress_pipeline.checks.schemas import Schema
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.equality import referenced

_DEEPEST = 6
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems", "uniqueItems")
QUOTING = ("enum", "const", "pattern")
_KEPT = ("type", "nullable", "format", "required", *_BOUNDS, *_SIZES, *QUOTING)


def argument_rules(
    parameters: dict[str, Any], is_private: Callable[[list[Any]], bool] = lambda values: False
) -> dict[str, dict[str, Any]]:
    """By argument. They have no prose, no vendor's keyword, no `$ref`, and quote nothing private."""

    def runnable(schema: Any, depth: int) -> dict[str, Any]:
        if not isinstance(schema, dict) or depth > _DEEPEST:
            return {}

        def inner(part: Any) -> dict[str, Any]:
            return runnable(part, depth + 1)

        rule = inner(referenced(schema["$ref"], parameters)) if "$ref" in schema else {}
        if isinstance(parts := schema.get("allOf"), list) and len(parts) == 1:
            rule |= inner(parts[0])
        for key in filter(schema.__contains__, _KEPT):
            value = schema[key].lower() if key == "type" and isinstance(schema[key], str) else schema[key]
            quoted = value if isinstance(value, list) else [value]
            if _can_run(jsontext.dumps({key: value})) and not (key in QUOTING and is_private(quoted)):
                rule[key] = value
        options = schema.get("anyOf") or schema.get("oneOf")
        if isinstance(options, list) and all(rules := [inner(option) for option in options]):
            rule["anyOf"] = rules
        if items := inner(schema.get("items")):
            rule["items"] = items
        if isinstance(properties := schema.get("properties"), dict):
            rule["properties"] = {name: found for name, part in properties.items() if (found := inner(part))}
        return rule

    return dict(runnable(parameters, 0).get("properties", {}))


@lru_cache(maxsize=4096)
def argument_schemas(parameters: str) -> dict[str, Schema]:
    """For `parameters` as JSON text, since many cases offer the same tool."""
    return {name: Schema(rule) for name, rule in argument_rules(jsontext.loads(parameters)).items()}


@lru_cache(maxsize=4096)
def _can_run(text: str) -> bool:
    try:
        Schema(jsontext.loads(text))
    except ValueError:
        return False
    return True
