"""An argument's rule, from the schema that its tool was offered with."""

from collections.abc import Sequence
from typing import Any

from regress_pipeline.checks.schemas import Schema
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.workflows.init.inference.safe_literals import Discretion

_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems", "uniqueItems")
_QUOTING = ("enum", "const", "pattern")
_KEPT = ("type", "nullable", "format", "required", *_BOUNDS, *_SIZES, *_QUOTING)
_DEEPEST = 6


def declared_arguments(tool: str, cases: Sequence[Case], discretion: Discretion) -> dict[str, dict[str, Any]]:
    """Only the arguments on which every logged version of the tool agrees."""
    offered = (each.parameters for case in cases for each in case.tools or [] if each.name == tool)
    versions = {jsontext.digest(parameters): parameters for parameters in offered}.values()
    rules = [_rule(parameters, parameters, discretion).get("properties", {}) for parameters in versions]
    agreed = rules[0] if rules else {}
    return {name: rule for name, rule in agreed.items() if all(each.get(name) == rule for each in rules)}


def fixes_the_form(rule: dict[str, Any]) -> bool:
    inner = [*rule.get("anyOf", []), *([rule["items"]] if "items" in rule else [])]
    return bool(rule.keys() & {"format", *_QUOTING}) or any(map(fixes_the_form, inner))


def _rule(schema: Any, root: dict[str, Any], discretion: Discretion, depth: int = 0) -> dict[str, Any]:
    """What a check can run of a schema: no prose, no vendor's keyword, and no `$ref`."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return {}

    def inner(part: Any) -> dict[str, Any]:
        return _rule(part, root, discretion, depth + 1)

    rule = inner(_target(schema["$ref"], root)) if "$ref" in schema else {}
    if isinstance(parts := schema.get("allOf"), list) and len(parts) == 1:
        rule |= inner(parts[0])
    for key in filter(schema.__contains__, _KEPT):
        value = schema[key].lower() if key == "type" and isinstance(schema[key], str) else schema[key]
        quoted = value if isinstance(value, list) else [value]
        if _can_run({key: value}) and not (key in _QUOTING and discretion.has_stand_in(quoted)):
            rule[key] = value
    options = schema.get("anyOf") or schema.get("oneOf")
    if isinstance(options, list) and all(rules := [inner(option) for option in options]):
        rule["anyOf"] = rules
    if items := inner(schema.get("items")):
        rule["items"] = items
    if isinstance(properties := schema.get("properties"), dict):
        rule["properties"] = {name: found for name, part in properties.items() if (found := inner(part))}
    return rule


def _target(reference: Any, root: dict[str, Any]) -> Any:
    start, *steps = str(reference).split("/")
    found: Any = root if start == "#" else None
    for step in steps:
        found = found.get(step) if isinstance(found, dict) else None
    return found


def _can_run(schema: dict[str, Any]) -> bool:
    try:
        Schema(schema)
    except ValueError:
        return False
    return True
