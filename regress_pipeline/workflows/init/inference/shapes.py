"""A JSON Schema for values that were logged without one."""

from collections.abc import Callable, Collection
from typing import Any

from regress_pipeline.workflows.init.inference.evidence import (
    FOR_A_LOOSE_CONTRACT,
    FOR_A_TIGHT_CONTRACT,
    FOR_A_TYPE,
    Evidence,
)
from regress_pipeline.workflows.init.inference.forms import form_of, tried
from regress_pipeline.workflows.init.inference.lengths import most_characters
from regress_pipeline.workflows.init.inference.roles import Path, role_of
from regress_pipeline.workflows.init.inference.safe_literals import Discretion

_TYPES = {dict: "object", list: "array", str: "string", int: "number", float: "number", bool: "boolean"}
_DEEPEST = 6
_MOST_VARIANTS = 4


def type_name(value: Any) -> str:
    return _TYPES.get(type(value), "null")


def schema_of(
    evidence: Evidence,
    discretion: Discretion,
    bounded: Callable[[Path], bool] = lambda path: False,
    path: Path = (),
) -> dict[str, Any]:
    """Each keyword needs enough turns, and has to hold on those held out. So the schema may be empty.

    `bounded` says of the prose at a path whether it is to get a `maxLength`.
    """
    if evidence.turns < FOR_A_TYPE or len(path) > _DEEPEST:
        return {}
    schema = _typed(evidence)
    if (texts := evidence.only(str)).sightings and role_of(texts) != "prose":
        alone = len(texts.sightings) == len(evidence.sightings)  # An enum would refuse a null.
        schema |= form_of(texts, discretion, may_be_enum=alone)
    elif bounded(path) and (most := most_characters(texts)):
        schema["maxLength"] = most
    if items := schema_of(evidence.items(), discretion, bounded, (*path, "[]")):
        schema["items"] = items
    objects, fields = evidence.only(dict), discretion.fields(evidence)
    always = [key for key, inner in fields.items() if len(inner.sightings) == len(objects.sightings)]
    if always and objects.turns >= FOR_A_LOOSE_CONTRACT:
        schema["required"] = always
    elif objects.turns >= FOR_A_TIGHT_CONTRACT:
        schema |= _variants(objects, fields.keys())
    properties = {key: schema_of(inner, discretion, bounded, (*path, key)) for key, inner in fields.items()}
    if any(properties.values()):
        schema["properties"] = {key: inner for key, inner in properties.items() if inner}
    return schema


def _variants(objects: Evidence, known: Collection[str]) -> dict[str, Any]:
    """Where no field is always there, as with a result or an error, there may be a few sets of fields."""
    seen = {frozenset(key for key in value if key in known) for value in objects.studied}
    least = sorted(sorted(keys) for keys in seen if not any(other < keys for other in seen))
    if not (2 <= len(least) <= _MOST_VARIANTS):
        return {}
    variants = {"anyOf": [{"required": keys} for keys in least]}
    return variants if tried(variants, objects).holds() else {}


def _typed(evidence: Evidence) -> dict[str, Any]:
    studied = evidence.studied
    seen = sorted(set(map(type_name, studied)), key=lambda name: (name == "null", name))
    if seen in ([], ["null"]):
        return {}
    proposals = [seen] if "null" in seen else [seen, [*seen, "null"]]
    if evidence.turns >= FOR_A_TIGHT_CONTRACT and all(type(value) is int for value in studied):
        proposals.insert(0, ["integer"])
    for names in proposals:
        if tried(schema := {"type": names[0] if len(names) == 1 else names}, evidence).holds(1):
            return schema
    return {}
