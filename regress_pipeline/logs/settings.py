"""How a logged request was set, apart from its messages and tools."""

from typing import Any

from pydantic import Field

from regress_pipeline.logs.formats.values import Json, first
from regress_pipeline.logs.turn import Turn

TOKEN_LIMIT, SCHEMA = "max_tokens", "response_schema"

_NUMBERS = {
    "temperature": (("temperature",), 2),
    "top_p": (("top_p",), 1),
    TOKEN_LIMIT: (("max_tokens", "max_completion_tokens", "max_output_tokens"), 1_000_000),
}
"""Their keys in a request, and their greatest sensible value: a longer number could be personal data."""
_SCHEMAS = ("response_format.json_schema.schema", "text.format.schema", "output_config.format.schema")


class TurnWithSettings(Turn):
    settings: dict[str, Any] = Field(exclude=True)


def settings_in(request: Json) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, (keys, most) in _NUMBERS.items():
        for key in keys:
            if type(value := request.get(key)) in (int, float) and 0 <= value <= most:  # type: ignore[operator]
                settings[name] = value
    if isinstance(schema := first(request, *_SCHEMAS), dict):
        settings[SCHEMA] = schema
    return settings
