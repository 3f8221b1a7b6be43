"""A provider's `config` as a model's parameters and a route's tools."""

from typing import Any

from pydantic import ValidationError

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.routes import Tool
from regress_pipeline.formats.validation import explain
from regress_pipeline.model.templates import is_template
from regress_pipeline.promptfoo.importing.providers import Provider, connection
from regress_pipeline.promptfoo.importing.source import FILE, NotCarried, Source, listed
from regress_pipeline.replay.providers.catalog import entry_problems

_SHARED = {"temperature", "top_p", "max_tokens", "tool_choice", "metadata", "service_tier"}
_OPENAI = _SHARED | {"max_completion_tokens", "reasoning", "reasoning_effort", "response_format", "verbosity"}
_OPENAI |= {"parallel_tool_calls", "user", "store"}
_PARAMS = {
    "chat": _OPENAI | {"seed", "stop", "frequency_penalty", "presence_penalty", "logit_bias"},
    "responses": (_OPENAI - {"max_tokens", "max_completion_tokens"})
    | {"max_output_tokens", "truncation", "text"},
    "anthropic": _SHARED | {"top_k", "stop_sequences", "thinking", "cache_control"},
    "embeddings": {"dimensions"},
}


def live_entry(source: Source, provider: Provider, extra: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
    """A model's entry, and the tools that it is offered. `extra` is a prompt's own `config`."""
    config = provider.config | extra
    entry = connection(source, provider, config)
    api = "anthropic" if entry["provider"] == "anthropic" else entry.get("api", "chat")
    offered = [
        *listed(source.loaded(config.pop("tools", None))),
        *listed(source.loaded(config.pop("functions", None))),
    ]
    tools = [_tool(tool) for item in offered for tool in listed(source.loaded(item))]
    params = {key: source.loaded(config.pop(key)) for key in list(config) if key in _PARAMS[api]}
    if isinstance(params.get("response_format"), dict):
        params["response_format"] = _response_format(source, params["response_format"], nested=api == "chat")
    params = _for_responses(params) if api == "responses" else params
    for key in ("passthrough", "extra_body"):
        params |= source.mapping(config.pop(key, None), f"{provider.place}.config.{key}")
    if is_template(params) or FILE in str(params):
        raise NotCarried("has a parameter that is a template or code")
    if params := entry.pop("params", {}) | params:
        entry["params"] = params
    if "maxRetries" in config:
        entry["max_retries"] = config.pop("maxRetries")
    try:
        checked = ModelConfig.model_validate(entry | {"api": "chat"} if api == "embeddings" else entry)
    except ValidationError as error:
        raise source.error(provider.place, str(explain(error, ModelConfig)[0])) from None
    if problem := next(entry_problems(checked), None):
        raise NotCarried(f"sets `{problem.key[-1]}` itself")
    for key in [*(f"config.{key}" for key in config), *sorted(provider.others.keys() - {"prompts", "env"})]:
        source.lost.add(
            provider.place, f"`{key}` has no counterpart. If the API takes it, add it to `params`."
        )
    return entry, tools


def _tool(tool: Any) -> dict[str, Any]:
    declared = tool.get("function", tool) if isinstance(tool, dict) else None
    if not isinstance(declared, dict) or tool.get("type", "function") not in ("function", "custom"):
        raise NotCarried("has a tool that is code, or that the vendor runs")
    declared = {"parameters": declared.get("input_schema")} | declared
    try:
        known = Tool.model_validate({key: declared.get(key) for key in Tool.model_fields})
    except ValidationError:
        raise NotCarried("has a tool that is not a named function") from None
    return known.model_dump(exclude_none=True)


def _response_format(source: Source, given: dict[str, Any], *, nested: bool) -> dict[str, Any]:
    if given.get("type") != "json_schema":
        return given
    inner = source.mapping(given.get("json_schema", given), "response_format.json_schema")
    inner = {"name": "response"} | {
        key: source.loaded(value) for key, value in inner.items() if key != "type"
    }
    return {"type": "json_schema"} | ({"json_schema": inner} if nested else {"strict": True} | inner)


def _for_responses(params: dict[str, Any]) -> dict[str, Any]:
    """promptfoo takes Chat Completions' names for both APIs."""
    for old, group, new in [
        ("reasoning_effort", "reasoning", "effort"),
        ("response_format", "text", "format"),
        ("verbosity", "text", "verbosity"),
    ]:
        if old in params and isinstance(params.get(group, {}), dict):
            params[group] = params.get(group, {}) | {new: params.pop(old)}
    return params
