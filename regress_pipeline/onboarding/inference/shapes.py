"""A JSON Schema for values that were logged without one."""

from typing import Any

from regress_pipeline.onboarding.inference.discretion import Discretion
from regress_pipeline.onboarding.inference.evidence import (
    FOR_A_LOOSE_CONTRACT,
    FOR_A_TIGHT_CONTRACT,
    FOR_A_TYPE,
    Evidence,
)
from regress_pipeline.onboarding.inference.forms import form_of, tried
from regress_pipeline.onboarding.inference.roles import role_of

_TYPES = {dict: "object", list: "array", str: "string", int: "number", float: "number", bool: "boolean"}
_DEEPEST = 6


def type_name(value: Any) -> str:
    return _TYPES.get(type(value), "null")


def schema_of(evidence: Evidence, discretion: Discretion, depth: int = 0) -> dict[str, Any]:
    """Each keyword needs enough turns, and has to hold on those held out. So the schema may be empty."""
    if evidence.turns < FOR_A_TYPE or depth > _DEEPEST:
        return {}
    schema = _typed(evidence)
    if (texts := evidence.only(str)).sightings and role_of(texts) != "prose":
        alone = len(texts.sightings) == len(evidence.sightings)  # An enum would refuse a null.
        schema |= form_of(texts, discretion, may_be_enum=alone)
    if items := schema_of(evidence.items(), discretion, depth + 1):
        schema["items"] = items
    objects, fields = evidence.only(dict), discretion.fields(evidence)
    always = [key for key, inner in fields.items() if len(inner.sightings) == len(objects.sightings)]
    if always and objects.turns >= FOR_A_LOOSE_CONTRACT:
        schema["required"] = always
    properties = {key: schema_of(inner, discretion, depth + 1) for key, inner in fields.items()}
    if any(properties.values()):
        schema["properties"] = {key: inner for key, inner in properties.items() if inner}
    return schema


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
