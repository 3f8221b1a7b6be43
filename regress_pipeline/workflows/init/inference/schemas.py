"""JSON Schemas for logged values: inferred from the values, or cut down from a tool's own definition."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from regress_pipeline.checks.schemas import Schema
from regress_pipeline.checks.tool_schemas import QUOTING, argument_rules
from regress_pipeline.formats import jsontext
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case
from regress_pipeline.workflows.init.inference.evidence import (
    FOR_A_LOOSE_CONTRACT,
    FOR_A_TIGHT_CONTRACT,
    FOR_A_TYPE,
    NEARLY_ALL,
    Evidence,
    FieldPath,
    Fit,
    are_labels,
    role_of,
    type_name,
)
from regress_pipeline.workflows.init.inference.safe_literals import SafeLiterals

_DEEPEST = 6
_MOST_VARIANTS = 4
_LEAST_ROOM = 3
_ROOM_ABOVE, _ROOM_BELOW = 3, 5
_LARGEST = 1e15

_STANDARD: list[dict[str, Any]] = [
    {"format": "date"},
    {"format": "date-time"},
    {"format": "uuid"},
    {"pattern": r"^\d{4}-\d{2}-\d{2}T\d{2}:\d{2}"},
    {"pattern": r"^\d{4}-\d{2}-\d{2} \d{2}:\d{2}"},
    {"pattern": r"^\d{1,2}:\d{2}(:\d{2})?$"},
    {"pattern": r"^https?://"},
]
_CODE = re.compile(r"[A-Za-z0-9#_./:-]{1,40}")
_RUN = re.compile(r"[A-Z]+|[a-z]+|[0-9]+|.")
_MOST_CHOICES = 12
_TURNS_A_CHOICE = 5
_FEWEST_CODES = 5
_LONGEST_PREFIX = 4


def schema_of(
    evidence: Evidence,
    literals: SafeLiterals,
    bounded: Callable[[FieldPath], bool] | None = None,
    path: FieldPath = (),
) -> dict[str, Any]:
    """A schema for the values.

    Each keyword needs enough turns, and has to hold on those held out. So the schema may be empty.
    `bounded` is for a reply's JSON, whose values also get bounds. It says of the prose at a path whether that
    is to get a `maxLength`.
    """
    if evidence.turns < FOR_A_TYPE or len(path) > _DEEPEST:
        return {}
    schema = _typed(evidence)
    if (texts := evidence.only(str)).observations and role_of(texts) != "prose":
        alone = len(texts.observations) == len(evidence.observations)  # An enum would refuse a null.
        schema |= form_of(texts, literals, may_be_enum=alone)
    elif bounded and bounded(path) and (most := length_bounds(texts, len).get("max")):
        schema["maxLength"] = most
    if bounded:
        schema |= _never_empty(evidence) | _magnitude(evidence.only(int, float))
    if items := schema_of(evidence.items(), literals, bounded, (*path, "[]")):
        schema["items"] = items
    objects, fields = evidence.only(dict), literals.fields(evidence)
    always = [key for key, inner in fields.items() if len(inner.observations) == len(objects.observations)]
    if always and objects.turns >= FOR_A_LOOSE_CONTRACT:
        schema["required"] = always
    elif objects.turns >= FOR_A_TIGHT_CONTRACT:
        schema |= _variants(objects, fields.keys())
    properties = {key: schema_of(inner, literals, bounded, (*path, key)) for key, inner in fields.items()}
    if any(properties.values()):
        schema["properties"] = {key: inner for key, inner in properties.items() if inner}
    return schema


def length_bounds(texts: Evidence, measure: Callable[[str], int], *, loose: bool = False) -> dict[str, int]:
    """The tightest proposals that the held-out texts fit too. If `loose`, only twice the longest."""
    not_held_out, sizes = list(map(measure, texts.not_held_out)), list(map(measure, texts.values))
    if texts.turns < FOR_A_LOOSE_CONTRACT or not any(not_held_out):
        return {}
    if loose:
        return {"max": 2 * max(sizes)}
    # The more turns, the nearer their longest text is to the longest of all.
    margins = [min(max(1 + 15 / texts.turns, 1.25), 2), 2, 3]
    ceilings = [
        max(math.ceil(max(not_held_out) * margin), max(not_held_out) + _LEAST_ROOM) for margin in margins
    ]
    floors = [math.ceil(min(not_held_out) / 3), 1] if texts.turns >= FOR_A_TIGHT_CONTRACT else []
    bounds = {
        "min": next((floor for floor in floors if 0 < floor <= min(sizes)), None),
        "max": next((ceiling for ceiling in ceilings if ceiling >= max(sizes)), None),
    }
    return {key: bound for key, bound in bounds.items() if bound}


def _never_empty(evidence: Evidence) -> dict[str, int]:
    """Of lists and of prose. Any other text is compared with production's."""
    lists, texts = evidence.only(list), evidence.only(str)
    places = {"minItems": lists} | ({"minLength": texts} if role_of(texts) == "prose" else {})
    return {key: 1 for key, own in places.items() if own.turns >= FOR_A_TIGHT_CONTRACT and all(own.values)}


def _magnitude(numbers: Evidence) -> dict[str, Any]:
    """Bounds that leave room for another estimate, but not for another unit, such as percent for a share."""
    if numbers.turns < FOR_A_LOOSE_CONTRACT or role_of(numbers) != "estimate" or not numbers.not_held_out:
        return {}
    least, most = min(numbers.not_held_out), max(map(abs, numbers.not_held_out))
    if most > _LARGEST:
        return {}
    top = max(1, _rounded(_ROOM_ABOVE * most, math.ceil))
    bottom = -top if least < 0 else _rounded(least / _ROOM_BELOW, math.floor)
    bounds = {"minimum": bottom, "maximum": top} if bottom else {"maximum": top}
    return {key: bound for key, bound in bounds.items() if schema_fit({key: bound}, numbers).holds(1)}


def _rounded(number: float, rounding: Callable[[float], int]) -> int:
    """To a whole number with one significant digit."""
    unit: int = 10 ** (len(str(int(number))) - 1)
    return rounding(number / unit) * unit


def _variants(objects: Evidence, known: Collection[str]) -> dict[str, Any]:
    """The few sets of fields that objects have where none is always there, as with a result or an error."""
    seen = {frozenset(key for key in value if key in known) for value in objects.not_held_out}
    least = sorted(sorted(keys) for keys in seen if not any(other < keys for other in seen))
    if not (2 <= len(least) <= _MOST_VARIANTS):
        return {}
    variants = {"anyOf": [{"required": keys} for keys in least]}
    return variants if schema_fit(variants, objects).holds() else {}


def _typed(evidence: Evidence) -> dict[str, Any]:
    not_held_out = evidence.not_held_out
    seen = sorted(set(map(type_name, not_held_out)), key=lambda name: (name == "null", name))
    if seen in ([], ["null"]):
        return {}
    proposals = [seen] if "null" in seen else [seen, [*seen, "null"]]
    if evidence.turns >= FOR_A_TIGHT_CONTRACT and all(type(value) is int for value in not_held_out):
        proposals.insert(0, ["integer"])
    for names in proposals:
        if schema_fit(schema := {"type": names[0] if len(names) == 1 else names}, evidence).holds(1):
            return schema
    return {}


def schema_fit(schema: dict[str, Any], evidence: Evidence) -> Fit:
    compiled = Schema(schema)
    return evidence.fit(lambda value: not compiled.violations(value))


def form_of(texts: Evidence, literals: SafeLiterals, *, may_be_enum: bool = True) -> dict[str, Any]:
    """The tightest form that holds on the held-out turns too, as keywords of JSON Schema."""
    if texts.turns < FOR_A_LOOSE_CONTRACT:
        return {}
    for form in _proposals(texts, literals, may_be_enum):
        if schema_fit(form, texts).holds(1 if "enum" in form else NEARLY_ALL):
            return {} if literals.has_stand_in(texts.values) else form
    return {}


def _proposals(texts: Evidence, literals: SafeLiterals, may_be_enum: bool) -> Iterator[dict[str, Any]]:
    yield from _STANDARD
    plenty, not_held_out = texts.turns >= FOR_A_TIGHT_CONTRACT, texts.not_held_out
    choices = sorted(set(not_held_out))
    if plenty and may_be_enum and _is_closed(texts) and literals.may_list(choices):
        yield {"enum": choices}
    codes = [text for text in choices if _CODE.fullmatch(text) and (text.isupper() or re.search(r"\d", text))]
    if len(codes) >= max(_FEWEST_CODES, NEARLY_ALL * len(choices)):
        for exact in (True, False) if plenty else (False,):
            yield {"pattern": f"^{_by_runs(codes, exact)}$"}
            if all(code.isalnum() and code == code.upper() for code in codes):
                yield {"pattern": f"^[A-Z0-9]{_repeat(codes, exact)}$"}


def _is_closed(texts: Evidence) -> bool:
    """Whether the values are a closed set. One that was seen once is a sign of others that were not seen."""
    counts = Counter(value for value, _ in {(each.value, each.turn) for each in texts.observations})
    few = 2 <= len(counts) <= min(_MOST_CHOICES, texts.turns // _TURNS_A_CHOICE)
    identifiers = any(re.search(r"\d{2}", value) for value in counts)
    return few and min(counts.values()) > 1 and not identifiers and are_labels(texts.values)


def _by_runs(codes: list[str], exact: bool) -> str:
    """The commonest order of capitals, small letters, digits and signs."""
    by_order = grouped((tuple(map(_class_of, runs)), runs) for runs in map(_RUN.findall, codes))
    order, alike = max(by_order.items(), key=lambda item: len(item[1]))
    parts = []
    for kind, column in zip(order, map(list, zip(*alike, strict=True)), strict=True):
        if not column[0].isalnum():
            parts.append(kind)
        elif exact and column[0].isupper() and len(set(column)) == 1 and len(column[0]) <= _LONGEST_PREFIX:
            parts.append(column[0])
        else:
            parts.append(kind + _repeat(column, exact and not column[0].islower()))  # Words vary in length.
    # How many words a snake_case prefix has is seldom fixed.
    return re.sub(r"(\[a-z\]\+_)+", "[a-z_]+_", "".join(parts))


def _class_of(run: str) -> str:
    if run.isalnum():
        return r"\d" if run.isdigit() else "[A-Z]" if run.isupper() else "[a-z]"
    return r"\." if run == "." else run


def _repeat(runs: list[str], exact: bool) -> str:
    lengths = set(map(len, runs))
    return "+" if len(lengths) > 1 or not exact else "" if lengths == {1} else f"{{{lengths.pop()}}}"


def declared_arguments(tool: str, cases: Sequence[Case], literals: SafeLiterals) -> dict[str, dict[str, Any]]:
    """The rules for the arguments on which every logged version of the tool agrees."""
    offered = (each.parameters for case in cases for each in case.tools or [] if each.name == tool)
    versions = {jsontext.digest(parameters): parameters for parameters in offered}.values()
    rules = [argument_rules(parameters, literals.has_stand_in) for parameters in versions]
    agreed = rules[0] if rules else {}
    return {name: rule for name, rule in agreed.items() if all(each.get(name) == rule for each in rules)}


def fixes_the_form(rule: dict[str, Any]) -> bool:
    inner = [*rule.get("anyOf", []), *([rule["items"]] if "items" in rule else [])]
    return bool(rule.keys() & {"format", *QUOTING}) or any(map(fixes_the_form, inner))
