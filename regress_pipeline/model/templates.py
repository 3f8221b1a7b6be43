"""A case's variables in a prompt or in a check's value. What is put in is never read as a template again."""

import json
import re
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats import jsontext

if TYPE_CHECKING:
    from jinja2 import Template

LOGGED_SYSTEM = "logged_system"
"""In `system`, the variable for the case's own system prompt."""
PLAIN_VARIABLE = re.compile(r"\{\{\s*([^\W\d][\w -]*?)\s*\}\}")
_NAMED = re.compile(r"\{\{-?\s*([\w -]+?)\s*(?:-?\}\}|[|.\[])|\{%-?\s*(?:if|for [\w, ]+ in) (\w+)")
_TAG = re.compile(r"\{\{|\{%")


def is_template(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(is_template, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and _TAG.search(value) is not None


def names_in(template: str) -> set[str]:
    """What may be the names of variables, in lower case."""
    return {(printed or tested).casefold() for printed, tested in _NAMED.findall(template)}


def values_in(template: str, text: str) -> dict[str, str] | None:
    """The variables with which a plain template gives exactly this text. The case's input is never one."""
    first, *rest = PLAIN_VARIABLE.split(template)
    names, pieces = rest[::2], rest[1::2]
    if not names or "input" in names or not text.startswith(first) or _TAG.search(first + "".join(pieces)):
        return None
    values, start = {}, len(first)
    for number, (name, piece) in enumerate(zip(names, pieces, strict=True), 1):
        end = text.rfind(piece, start) if number == len(names) else text.find(piece, start)
        values[name], start = text[start:end], end + len(piece)
    return values if render(template, values) == text else None


def fill(value: Any, variables: dict[str, Any]) -> Any:
    """`value` with each text in it filled in."""
    if isinstance(value, dict):
        return {key: fill(inner, variables) for key, inner in value.items()}
    if isinstance(value, list):
        return [fill(item, variables) for item in value]
    return render(value, variables) if is_template(value) else value


def render(template: str, variables: dict[str, Any]) -> str:
    """Plain `{{name}}` leaves every other byte alone. Filters and blocks need Jinja."""

    def looked_up(match: re.Match[str]) -> str:
        if match[1] not in variables:
            # A spreadsheet's header may have been retyped in another letter case.
            alike = [name for name in variables if name.casefold() == match[1].casefold()]
            if len(alike) == 1:
                return jsontext.as_text(variables[alike[0]])
            raise RegressError(f"the case has no variable {match[1]!r}. {suggest(match[1], variables)}")
        return jsontext.as_text(variables[match[1]])

    if not _TAG.search(PLAIN_VARIABLE.sub("", template)):
        return PLAIN_VARIABLE.sub(looked_up, template)
    try:
        return _compiled(template).render(variables)
    except Exception as error:  # The template is the user's, and can raise anything.
        raise RegressError(
            f"the template cannot be filled in ({error}). "
            "Put braces that are meant as text between {% raw %} and {% endraw %}."
        ) from None


@lru_cache(maxsize=256)
def _compiled(template: str) -> "Template":
    from jinja2 import StrictUndefined, Undefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Optional(StrictUndefined):
        """A missing variable may be tested with `if`, but not printed."""

        def __bool__(self) -> bool:  # type: ignore[override]
            return False

    def shown(value: Any) -> str:
        return str(value) if isinstance(value, Undefined) else jsontext.as_text(value)

    environment = ImmutableSandboxedEnvironment(
        undefined=Optional, keep_trailing_newline=True, finalize=shown
    )
    environment.filters |= {
        "dump": partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
        "load": jsontext.loads,
    }
    return environment.from_string(template)
