"""How a logged request was set, under the names of Chat Completions, whichever API or tracer named it."""

import re
from contextlib import suppress
from typing import Any

from regress_pipeline.logs.formats.values import Json, decoded, first, listed, mapping, name
from regress_pipeline.logs.turn import API, SCHEMA, TOKEN_LIMIT, TOOL_CHOICE

_HOLDERS = (
    "generation_config",
    "config",
    "inference_config",
    "additional_model_request_fields",
    "tool_config",
)
_NUMBERS = {
    "temperature": (("temperature",), 2),
    "top_p": (("top_p", "topp"), 1),
    "top_k": (("top_k", "topk"), 1000),
    "frequency_penalty": (("frequency_penalty",), 2),
    "presence_penalty": (("presence_penalty",), 2),
    "seed": (("seed",), 1_000_000),
    TOKEN_LIMIT: (("max_tokens", "max_completion_tokens", "max_output_tokens"), 1_000_000),
}
"""Their keys in a request, and their greatest sensible value: a longer number could be personal data."""
_WORDS = {
    "reasoning_effort": (
        "reasoning_effort",
        "reasoning.effort",
        "output_config.effort",
        "thinking_config.thinkingLevel",
        "thinking_config.thinking_level",
    ),
    "verbosity": ("verbosity", "text.verbosity"),
}
_SCHEMAS = (
    *("response_format.json_schema.schema", "response_format.schema", "text.format.schema"),
    *("output_config.format.schema", "response_json_schema", "response_schema"),
    "output_config.textFormat.structure.jsonSchema.schema",
)
_JSON_MODE = ("response_format.type", "text.format.type", "response_mime_type", "output_type")
_CHOICES = {"any": "required", "required": "required", "none": "none"}
_ON_RESPONSES = {"instructions", "max_output_tokens", "previous_response_id", "reasoning"}
_WHOLE = ("top_k", "seed", TOKEN_LIMIT)
_GEMINI_TYPES = dict(
    enumerate(("string", "number", "integer", "boolean", "array", "object", "null"), start=1)
)
_CAPITAL = re.compile("(?<=[a-z])(?=[A-Z])")


def settings_in(*logged: Any) -> Json:
    """A request's settings, from its body and wherever else a tracer keeps them. Earlier sources win."""
    request: Json = {}
    for source in map(_snake_case, reversed(logged)):
        for holder in _HOLDERS:
            source |= _snake_case(source.get(holder))
        request |= source
    if not request:
        return {}
    settings: Json = {}
    for setting, (keys, most) in _NUMBERS.items():
        for key in keys:
            if (value := _number(request.get(key))) is not None and -2 <= value <= most:
                settings[setting] = int(value) if setting in _WHOLE else value
    for setting, paths in _WORDS.items():
        if (word := name(request, *paths)) and word.isalpha() and len(word) < 12:
            settings[setting] = word.lower()
    if stop := [text for text in listed(first(request, "stop", "stop_sequences")) if isinstance(text, str)]:
        settings["stop"] = stop
    if str(request.get("parallel_tool_calls")).lower() == "false" or first(
        request, "tool_choice.disable_parallel_tool_use"
    ):
        settings["parallel_tool_calls"] = False
    if name(thinking := mapping(request.get("thinking")), "type") in ("enabled", "adaptive", "disabled"):
        settings["thinking"] = {key: thinking[key] for key in ("type", "budget_tokens") if key in thinking}
    if schema := mapping(first(request, *_SCHEMAS)):
        settings[SCHEMA] = json_schema(schema)
    elif name(request, *_JSON_MODE) in ("json_object", "json", "application/json"):
        settings["response_format"] = {"type": "json_object"}
    if choice := _tool_choice(request):
        settings[TOOL_CHOICE] = choice
    is_its_body = "input" in request and "messages" not in request and request.keys() & _ON_RESPONSES
    if is_its_body or request.get(API) == "responses":
        settings[API] = "responses"
    return settings


def json_schema(schema: Any) -> Any:
    """A schema as JSON Schema has it. Gemini writes its types in capitals, or as numbers."""
    if isinstance(schema, list):
        return list(map(json_schema, schema))
    if not isinstance(schema, dict):
        return schema
    lowered = {"type": kind.lower()} if isinstance(kind := schema.get("type"), str) and kind.isupper() else {}
    lowered |= {"type": _GEMINI_TYPES[kind]} if isinstance(kind, int) and kind in _GEMINI_TYPES else {}
    kept = ("enum", "const", "default", "examples", "example")
    return {
        key: value if key in kept and not _is_schema(value) else json_schema(value)
        for key, value in schema.items()
    } | lowered


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict) and "type" in value


def _snake_case(logged: Any) -> Json:
    return {
        _CAPITAL.sub("_", key).lower(): value for key, value in mapping(logged).items() if value is not None
    }


def _number(value: Any) -> float | None:
    """A setting's number, which a tracer may have made a text."""
    if isinstance(value, str) and len(value) < 12:
        with suppress(ValueError):
            return int(value) if value.isdecimal() else float(value)
    return value if type(value) in (int, float) else None


def _tool_choice(request: Json) -> Any:
    """The tool choice as Chat Completions has it, or None for `auto`."""
    choice = decoded(first(request, "tool_choice", "function_call", "function_calling_config"))
    if not isinstance(choice, dict):
        return _CHOICES.get(choice) if isinstance(choice, str) else None
    allowed = listed(first(choice, "allowedFunctionNames", "allowed_function_names"))
    if tool := name(choice, "function.name", "name", "toolName", "tool.name") or (
        len(allowed) == 1 and allowed[0]
    ):
        return {"type": "function", "function": {"name": tool}}
    return _CHOICES.get((name(choice, "type", "mode") or next(iter(choice), "")).lower())
