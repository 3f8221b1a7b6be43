"""Every check type, found in `checks/types/`, and an entry of `checks:` as one of them."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from pydantic import ValidationError

from regress_pipeline.checks import types
from regress_pipeline.checks.check import Check
from regress_pipeline.errors import suggest
from regress_pipeline.storage.validation import Problem, explain


class InvalidCheck(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems


@cache
def check_types() -> dict[str, type[Check]]:
    modules = [
        importlib.import_module(f"{types.__name__}.{m.name}") for m in pkgutil.iter_modules(types.__path__)
    ]
    return {
        member.type_name: member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Check) and hasattr(member, "type_name")
    }


def parse_check(entry: dict[str, Any]) -> Check:
    name = entry.get("type")
    if not isinstance(name, str):
        raise InvalidCheck([Problem(("type",), f"is missing. {suggest('', check_types())}")])
    if name not in check_types():
        raise InvalidCheck(
            [Problem(("type",), f"{name!r} is not a check type. {suggest(name, check_types())}")]
        )
    try:
        return check_types()[name].model_validate(entry)
    except ValidationError as error:
        raise InvalidCheck(explain(error, check_types()[name])) from None
