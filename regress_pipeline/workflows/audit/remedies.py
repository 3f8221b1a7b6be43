"""Checks that might catch a mutation, the likeliest first. `suggestions` finds out which do."""

from collections.abc import Iterator
from functools import reduce
from math import ceil
from operator import getitem
from typing import Any

from regress_pipeline.formats.paths import JsonPath, dotted, keys_of
from regress_pipeline.workflows.audit.mutation import Mutation
from regress_pipeline.workflows.audit.route_profile import TEXT, Place, RouteProfile, Slot

CheckEntry = dict[str, Any]

_HAS_TEXT = {"type": "word-count", "value": {"min": 1}}
_ENDINGS = (r'(^|[.!?)"])\s*$', r"(^|\p{P})\s*$")
_HEADROOM = 1.25
"""A bound at exactly the longest good reply would fail the next good one too often."""


def for_route(mutation: Mutation, profile: RouteProfile, misses: list[Mutation]) -> Iterator[CheckEntry]:
    """`misses` are all of its route and kind, so that one check can cover several fields."""
    kind, original, path = mutation.kind, mutation.original, mutation.damage.path
    free = sorted(str(p) for p, slot in profile.slots.items() if p.tool is not None and slot.is_free)
    same_arguments = {"type": "tool-args"} | ({"free_text": free} if free else {})
    is_label = TEXT in profile.slots and not profile.slots[TEXT].is_free
    if kind.startswith("tool-") or (kind == "empty" and original.reply.tool_calls):
        yield from ({"type": "tool-set"}, same_arguments)
        yield from [_HAS_TEXT] if kind == "tool-for-answer" else []
    elif mutation.damage.tool:
        yield same_arguments
        if kind == "argument-format":
            place = Place(mutation.damage.tool, keys_of(path))
            yield {"type": "arg-format", "rules": {str(place): _format_of(profile.slots[place])}}
    elif kind == "doubled":
        longest = profile.slots[Place(None, keys_of(path))].longest
        doubled = max(_words(miss) for miss in misses if miss.damage.path == path)
        bound = {"max": min(ceil(_HEADROOM * longest), doubled - 1)}
        yield {"type": "word-count", **({"field": dotted(path)} if path else {}), "value": bound}
    elif kind == "field-lost":
        yield {"type": "json-schema", "value": _requiring([miss.damage.path for miss in misses])}
        yield {"type": "json-schema", "value": _requiring([path])}
        yield {"type": "fields", "value": [dotted(path)]}
    elif path:
        yield {"type": "fields", "value": sorted({dotted(m.damage.path) for m in misses if m.damage.path})}
        yield {"type": "fields", "value": [dotted(path)]}
    elif original.document is not None:
        yield {"type": "is-json"}
        yield {
            "type": "json-schema",
            "value": {"type": "array" if isinstance(original.document, list) else "object"},
        }
    elif is_label:
        yield {"type": "equals"}
    if kind == "fenced":
        yield {"type": "not-contains", "value": "```"}
    elif kind == "truncated" and original.document is None:
        yield from ({"type": "regex", "value": ending} for ending in _ENDINGS)
    elif kind == "empty":
        yield from ({"type": "answered"}, _HAS_TEXT)


def for_case(mutation: Mutation) -> Iterator[CheckEntry]:
    """For a case that expects nothing with which a route's check could compare."""
    intact, damage = mutation.original.reply, mutation.damage
    if damage.tool and damage.path:
        call = next(c for c, d in zip(intact.tool_calls, damage.reply.tool_calls, strict=True) if c != d)
        name = damage.path[0]
        yield {"type": "arg-format", "rules": {dotted((call.name, name)): {"const": call.args[name]}}}
    elif damage.path:
        yield {"type": "equals", "field": dotted(damage.path), "value": _intact_value(mutation)}
    elif damage.reply.tool_calls != intact.tool_calls:
        name = damage.tool or intact.tool_calls[0].name
        yield {"type": "tool-count", "tool": name, "value": sum(c.name == name for c in intact.tool_calls)}
        yield {"type": "arg-format", "rules": {name: {"type": "object"}}}
    elif mutation.kind == "truncated":
        yield {"type": "word-count", "value": {"min": len(damage.reply.output.split()) + 1}}
    else:
        yield {"type": "equals", "value": mutation.original.as_read(intact)}


def _format_of(slot: Slot) -> dict[str, Any]:
    value = slot.values[0]
    if not isinstance(value, str):
        return {"type": "boolean" if isinstance(value, bool) else "number"}
    return {"enum": sorted(slot.distinct, key=str)} if slot.recurs else {"type": "string", "format": "date"}


def _intact_value(mutation: Mutation) -> Any:
    original, path = mutation.original, mutation.damage.path
    document: Any = original.document
    return reduce(getitem, path, document) if path else original.as_read(original.reply)


def _words(doubled: Mutation) -> int:
    return 2 * len(_intact_value(doubled).split())


def _requiring(paths: list[JsonPath]) -> dict[str, Any]:
    schema: dict[str, Any] = {}
    for path in sorted(paths, key=dotted):
        part = schema
        for key in path[:-1]:
            holder = part.setdefault("properties", {}) if isinstance(key, str) else part
            part = holder.setdefault(key if isinstance(key, str) else "items", {})
        if path[-1] not in part.setdefault("required", []):
            part["required"].append(path[-1])
    return schema
