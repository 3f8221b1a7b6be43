"""When two JSON values are equal: always, by what their schema declares, or because a user says so."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction
from functools import reduce
from math import inf
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from regress_pipeline.errors import suggest
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import ABSENT, JsonPath, listed

ALLOWANCES = ("letter-case", "white-space", "unicode-form", "list-order", "null-or-absent")
ANYTHING = "anything"
EVERYWHERE = ""

Allowance = str | float
"""A way in which values may differ. A number is a tolerance."""
Loosened = Mapping[str, Sequence[Allowance]]
"""By the dotted name of a value. An allowance holds for all that is inside the value too."""

_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_INSTANT = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[-+]\d\d:\d\d)", re.ASCII)


def read_loosened(written: Any) -> dict[str, list[Allowance]]:
    """A check's `loosen`. Allowances that stand without a name are for every value."""
    named = written if isinstance(written, dict) else {EVERYWHERE: written}
    loosened = {str(name): one if isinstance(one, list) else [one] for name, one in named.items()}
    for allowance in (allowance for own in loosened.values() for allowance in own):
        if not (0 <= allowance < inf if _is_number(allowance) else allowance in ALLOWANCES):
            raise ValueError(
                f"has {allowance!r}, which is neither a tolerance of 0 or more nor a known difference. "
                + suggest(str(allowance), ALLOWANCES)
            )
    return loosened


class Declared(Struct, frozen=True):
    """What a JSON Schema says of one place in a value. Any part of it that is malformed says nothing."""

    root: Any = None
    certain: Sequence[dict[str, Any]] = ()
    possible: Sequence[dict[str, Any]] = ()
    """Also the parts that hold for only one of several alternatives."""
    required: bool = False

    @classmethod
    def by(cls, schema: Any) -> "Declared":
        return cls(schema)._holding([schema], [schema])

    def at(self, key: str | int) -> "Declared":
        if not self.possible:
            return self
        required = any(key in listed(part.get("required")) for part in self.possible)
        certain, possible = ([_inner(part, key) for part in parts] for parts in (self.certain, self.possible))
        return replace(self._holding(certain, possible), required=required)

    @property
    def default(self) -> Any:
        """What an absent value stands for, or ABSENT. Leaving out a required one is a fault."""
        defaults = (part["default"] for part in self.certain if "default" in part)
        return ABSENT if self.required else next(defaults, ABSENT)

    @property
    def is_label(self) -> bool:
        """Whether it is one of a fixed set of values."""
        return any("enum" in p or "const" in p or "boolean" in listed(p.get("type")) for p in self.possible)

    def canonical(self, value: Any) -> Any:
        """One spelling for all the values that are certainly equal to this one."""
        if isinstance(value, dict):
            inner = ((key, self.at(key)) for key in sorted(value))
            return {key: at.canonical(value[key]) for key, at in inner if not at.is_default(value[key])}
        if isinstance(value, list):
            return [self.at(index).canonical(item) for index, item in enumerate(value)]
        if isinstance(value, str) and not self.is_label:
            if any(part.get("format") == "date-time" for part in self.certain):
                return _in_utc(value)
            return value.lower() if _UUID.fullmatch(value) else value
        return int(value) if isinstance(value, float) and value.is_integer() else value

    def is_default(self, value: Any) -> bool:
        """Whether it equals the default. An object must match as written, as inner defaults could loop."""
        if isinstance(default := self.default, dict | list) or isinstance(value, dict | list):
            return jsontext.same(default, value)
        return default is not ABSENT and jsontext.same(self.canonical(default), self.canonical(value))

    def _holding(self, certain: list[Any], possible: list[Any]) -> "Declared":
        return Declared(self.root, self._parts(certain, every=False), self._parts(possible, every=True))

    def _parts(self, schemas: list[Any], *, every: bool) -> list[dict[str, Any]]:
        """The schemas and those they refer to or combine. Of options, `every` one or the sole non-null."""
        found: dict[int, dict[str, Any]] = {}
        waiting = list(schemas)
        for schema in waiting:
            if isinstance(schema, dict) and id(schema) not in found:
                found[id(schema)] = schema
                options = listed(schema.get("anyOf") or schema.get("oneOf"))
                options = [option for option in options if option != {"type": "null"}]
                waiting += [referenced(schema.get("$ref"), self.root), *listed(schema.get("allOf"))]
                waiting += options if every or len(options) == 1 else []
        return list(found.values())


class Equality(Struct, frozen=True):
    """The rules that hold at one place in a value."""

    declared: Declared = field(default_factory=Declared)
    loosened: Loosened = {}
    """By names that start here."""

    def at(self, *path: str | int) -> "Equality":
        return reduce(Equality._step, path, self)

    def _step(self, key: str | int) -> "Equality":
        """The rules one key further in. A name may leave out the indexes of lists."""
        inner: dict[str, list[Allowance]] = {}
        for name, allowances in self.loosened.items():
            if name == str(key) or name.startswith(f"{key}."):
                inner.setdefault(name[len(str(key)) + 1 :], []).extend(allowances)
            elif name == EVERYWHERE or str(key).isdecimal():
                inner.setdefault(name, []).extend(allowances)
        return Equality(self.declared.at(key), inner)

    def unequal(self, before: Any, after: Any, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Any, Any]]:
        """The innermost places where two values are not equal, and what each has there."""
        allowed = self.loosened.get(EVERYWHERE, ())
        if ANYTHING in allowed or jsontext.same(before, after):
            return
        if isinstance(before, dict) and isinstance(after, dict):
            for key in before | after:
                yield from self._step(key).unequal(
                    before.get(key, ABSENT), after.get(key, ABSENT), (*path, key)
                )
        elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
            if "list-order" not in allowed:
                for index, pair in enumerate(zip(before, after, strict=True)):
                    yield from self._step(index).unequal(*pair, (*path, index))
            elif not self._same_items(before, after):
                yield path, before, after
        elif not self._same_value(before, after, allowed):
            yield path, before, after

    def _same_items(self, before: list[Any], after: list[Any]) -> bool:
        """Whether the items pair off. Numbers go in rising order, so that none takes another's partner."""
        wanted, spare = (sorted(items, key=lambda v: v if _is_number(v) else 0) for items in (before, after))
        rules = self._step(0)
        for item in wanted:
            partner = next((n for n, other in enumerate(spare) if not any(rules.unequal(item, other))), None)
            if partner is None:
                return False
            del spare[partner]
        return True

    def _same_value(self, before: Any, after: Any, allowed: Sequence[Allowance]) -> bool:
        if before is ABSENT or after is ABSENT:
            given = after if before is ABSENT else before
            if self.declared.is_default(given) or (given is None and "null-or-absent" in allowed):
                return True
            before, after = self.declared.default, given
        if _is_number(before) and _is_number(after):
            tolerance = max(filter(_is_number, allowed), default=0)
            return abs(Fraction(str(before)) - Fraction(str(after))) <= Fraction(str(tolerance))
        if isinstance(before, str) and isinstance(after, str):
            return self._folded(before, allowed) == self._folded(after, allowed)
        return False

    def _folded(self, text: str, allowed: Sequence[Allowance]) -> str:
        text = self.declared.canonical(text)
        if "unicode-form" in allowed:
            text = unicodedata.normalize("NFC", text)
        if "white-space" in allowed:
            text = " ".join(text.split())
        return text.casefold() if "letter-case" in allowed and not self.declared.is_label else text


def referenced(reference: Any, root: Any) -> Any:
    """The part of a schema that a `$ref` within it names, or None."""
    start, *steps = str(reference).split("/")
    found = root if start == "#" else None
    for step in steps:
        found = found.get(step) if isinstance(found, dict) else None
    return found


def _inner(schema: dict[str, Any], key: str | int) -> Any:
    if isinstance(properties := schema.get("properties"), dict) and key in properties:
        return properties[key]
    if str(key).isdecimal() and schema.keys() & {"items", "prefixItems"}:
        first = listed(schema.get("prefixItems"))
        return first[int(key)] if int(key) < len(first) else schema.get("items")
    return None if "patternProperties" in schema else schema.get("additionalProperties")


def _in_utc(text: str) -> str:
    """An instant in one spelling. A time without an offset is no certain instant, and stays as it is."""
    if parts := _INSTANT.fullmatch(text.upper()):
        with suppress(ValueError, OverflowError):
            instant = datetime.fromisoformat(parts[1] + parts[3]).astimezone(UTC).replace(tzinfo=None)
            return instant.isoformat() + f".{parts[2] or ''}".rstrip("0").rstrip(".") + "Z"
    return text


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)
