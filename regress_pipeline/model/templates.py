"""A case's variables in a prompt or in a check's value. What is put in is never read as a template again."""

import json
import re
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats import jsontext

if TYPE_CHECKING:
    from jinja2 import Template

_VARIABLE = re.compile(r"\{\{\s*([^\W\d][\w -]*?)\s*\}\}")
_TAG = re.compile(r"\{\{|\{%")


def is_template(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(is_template, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and _TAG.search(value) is not None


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

    if not _TAG.search(_VARIABLE.sub("", template)):
        return _VARIABLE.sub(looked_up, template)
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
