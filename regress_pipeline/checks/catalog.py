"""Every check type, found in `checks/types/`, and an entry of `checks:` as one of them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import ValidationError

from regress_pipeline.checks import types
from regress_pipeline.checks.check import NOT, Check
from regress_pipeline.checks.values import file_contents, resolved, root_of
from regress_pipeline.config.project import Project
from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.discovery import modules_of
from regress_pipeline.errors import RegressError, nearest
from regress_pipeline.formats.validation import Problem, explain


class InvalidCheck(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems


@cache
def check_types() -> dict[str, type[Check]]:
    return {
        member.type_name: member
        for module in modules_of(types).values()
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Check) and hasattr(member, "type_name")
    }


def type_of(entry: dict[str, Any]) -> type[Check]:
    name = entry.get("type")
    if not isinstance(name, str):
        raise InvalidCheck([Problem(("type",), "is missing. Name one, such as `equals`.")])
    if (found := check_types().get(name.removeprefix(NOT))) is None:
        close = nearest(name, [prefix + known for prefix in ("", NOT) for known in check_types()])
        fix = f"Did you mean {close!r}?" if close else "A `python` check can do what no other type does."
        raise InvalidCheck([Problem(("type",), f"{name!r} is not a check type. {fix}")])
    return found


def parse_check(
    entry: dict[str, Any],
    project: Project | None = None,
    variables: dict[str, Any] | None = None,
    route: RouteConfig | None = None,
) -> Check:
    """Without `variables`, a template in the entry is left as it is."""
    kind = type_of(entry)
    try:
        if "value" in entry and not kind.names_code:
            entry = entry | {"value": resolved(entry["value"], root_of(project), variables)}
    except RegressError as error:
        raise InvalidCheck([Problem(("value",), str(error))]) from None
    try:
        return kind.model_validate(
            entry, context={"project": project, "variables": variables, "route": route}
        )
    except ValidationError as error:
        raise InvalidCheck(explain(error, kind)) from None


def dependencies(entries: Iterable[dict[str, Any]], project: Project) -> Iterator[Any]:
    """What the entries' results rest on beside the entries. One that is wrong is reported by the suite."""
    for entry in entries:
        with suppress(InvalidCheck, RegressError):
            kind = type_of(entry)
            if (found := kind.depends_on(entry, project)) is not None:
                yield found
            if not kind.names_code and (files := file_contents(entry.get("value"), project.root)):
                yield [entry["value"], files]
