"""pydantic's errors as sentences that name the key, the cause and the nearest valid name."""

import re
from collections.abc import Iterable
from typing import Any, get_args, get_origin

from msgspec import Struct
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from regress_pipeline.errors import suggest
from regress_pipeline.formats.paths import show_path

Key = tuple[str | int, ...]


class Problem(Struct, frozen=True):
    key: Key
    cause: str

    def under(self, *parents: str | int) -> "Problem":
        return Problem((*parents, *self.key), self.cause)

    def __str__(self) -> str:
        return f"{show_path(self.key)}: {self.cause}" if self.key else self.cause


def explain(error: ValidationError, model: type[BaseModel]) -> list[Problem]:
    """An error's problems, with no value quoted. Unknown keys lead: a misspelt one is also a missing one."""
    details = sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    return [Problem(detail["loc"], _cause(detail, model)) for detail in details]


def unknown_value(given: str, valid: Iterable[str]) -> str:
    return f"is not a known value. {suggest(given, valid)}"


def _cause(detail: ErrorDetails, model: type[BaseModel]) -> str:
    context = detail.get("ctx", {})
    match detail["type"]:
        case "extra_forbidden":
            return f"unknown key. {suggest(str(detail['loc'][-1]), _keys_at(model, detail['loc'][:-1]))}"
        case "missing":
            return "is missing. Add it."
        case "literal_error":
            valid = re.findall(r"'([^']*)'", context["expected"])
            return unknown_value(str(detail["input"]), valid)
        case "value_error":
            return str(context["error"])
        case "model_type" | "dict_type" | "model_attributes_type":
            return "should be a mapping of keys to values."
        case "list_type":
            return "should be a list, such as [a, b]."
        case "string_type":
            return "should be text. Put it in quotes."
    return detail["msg"].removeprefix("Input ") + "."


def _keys_at(annotation: Any, key: Key) -> list[str]:
    """The keys that are valid at a place in a nested model."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (list, dict):
        return _keys_at(arguments[-1], key[1:])
    if origin is not None:
        return [name for member in arguments for name in _keys_at(member, key)]
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return []
    fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
    if not key:
        return list(fields)
    return _keys_at(fields[key[0]].annotation, key[1:]) if key[0] in fields else []
