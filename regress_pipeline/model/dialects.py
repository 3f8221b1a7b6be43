"""Request parameters under each API's own names. They are given under those of Chat Completions."""

from collections.abc import Collection, Sequence
from typing import Any

Params = dict[str, Any]

TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

_ONLY_ON_CHAT = {"seed", "frequency_penalty", "presence_penalty"}
_LACKING = {
    "chat": {"top_k", "thinking"},
    "responses": {*_ONLY_ON_CHAT, "stop", "top_k", "thinking"},
    "messages": {*_ONLY_ON_CHAT, "response_format", "verbosity"},
}
_ANTHROPIC_CHOICES = {"auto": "auto", "none": "none", "required": "any"}


def translated(params: Params, api: str) -> Params:
    """A parameter that the API has no name for, or that is under its name already, stays as it is."""
    if api not in ("responses", "messages"):
        return params
    result = dict(params)
    (_for_responses if api == "responses" else _for_messages)(result)
    return result


def merged(ours: Params, params: Params) -> Params:
    """`params` laid over ours at every depth. A null removes a key, and a new `type` the whole object."""
    result = dict(ours)
    for key, value in params.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and key != "schema":  # In a schema, null is a value.
            under = ours.get(key)
            alike = isinstance(under, dict) and value.get("type", under.get("type")) == under.get("type")
            result[key] = merged(ours[key] if alike else {}, value)
            if value and not result[key]:
                del result[key]
        else:
            result[key] = value
    return result


def shared(each: Sequence[Params]) -> Params:
    """Those that all have, with the same value."""
    first = each[0] if each else {}
    return {n: value for n, value in first.items() if all(n in o and o[n] == value for o in each)}


def nearest_effort(effort: str, taken: Collection[str]) -> str | None:
    """Of two that are as near, the lower."""
    choices = (other for other in EFFORTS if other in taken)
    return min(choices, key=lambda other: abs(EFFORTS.index(other) - EFFORTS.index(effort)), default=None)


def lacking(params: Params, api: str) -> list[str]:
    """Those that the API has nothing like."""
    return [name for name in params if name in _LACKING[api]]


def is_forced(tool_choice: Any) -> bool:
    kind = tool_choice.get("type") if isinstance(tool_choice, dict) else tool_choice
    return kind in ("required", "any", "function", "tool")


def _for_responses(params: Params) -> None:
    for name in ("max_tokens", "max_completion_tokens"):
        _move(params, name, "max_output_tokens")
    _move(params, "reasoning_effort", "reasoning", "effort")
    _move(params, "verbosity", "text", "verbosity")
    match params.get("response_format"):
        case {"json_schema": dict(schema)}:
            params["response_format"] = {"type": "json_schema", **schema}
    _move(params, "response_format", "text", "format")
    match params.get("tool_choice"):
        case {"function": {"name": tool}}:
            params["tool_choice"] = {"type": "function", "name": tool}


def _for_messages(params: Params) -> None:
    for name in ("max_completion_tokens", "max_output_tokens"):
        _move(params, name, "max_tokens")
    if isinstance(params.get("stop"), str):
        params["stop"] = [params["stop"]]
    _move(params, "stop", "stop_sequences")
    if params.get("reasoning_effort") in ("none", "minimal"):
        params["reasoning_effort"] = "low"
    _move(params, "reasoning_effort", "output_config", "effort")
    match params.get("tool_choice"):
        case {"function": {"name": tool}}:
            params["tool_choice"] = {"type": "tool", "name": tool}
        case str(word) if word in _ANTHROPIC_CHOICES:
            params["tool_choice"] = {"type": _ANTHROPIC_CHOICES[word]}
    choice = params.get("tool_choice") or {"type": "auto"}
    if params.pop("parallel_tool_calls", None) is False and isinstance(choice, dict):
        params["tool_choice"] = choice | (
            {} if choice["type"] == "none" else {"disable_parallel_tool_use": True}
        )


def _move(params: Params, old: str, new: str, inner: str | None = None) -> None:
    if params.get(old) is not None:
        value = params.pop(old)
        params[new] = value if inner is None else (params.get(new) or {}) | {inner: value}
