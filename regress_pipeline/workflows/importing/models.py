"""promptfoo's providers and prompts as entries of `models` or `judges`. No credential is copied."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace
from pydantic import ValidationError

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.routes import DEFAULT_ROUTE, Tool
from regress_pipeline.config.writing import COMPATIBLE_VENDORS, unique_name
from regress_pipeline.datasets.files.promptfoo_results import headings_of, read_rows
from regress_pipeline.datasets.files.promptfoo_tests import FILE
from regress_pipeline.errors import PlacedError, RegressError
from regress_pipeline.formats.jsonl import validated
from regress_pipeline.formats.paths import listed
from regress_pipeline.model.templates import is_template
from regress_pipeline.replay.providers.catalog import entry_problems
from regress_pipeline.workflows.importing.prompts import Prompt
from regress_pipeline.workflows.importing.source import PromptfooConfig, Unsupported

_APIS = {"chat": "chat", "messages": "chat", "responses": "responses"}
_APIS |= dict.fromkeys(("embedding", "embeddings"), "embeddings")
_OTHER_APIS = re.compile(
    r"(completion|assistant|image|video|voice|realtime|moderation|transcription|agents|chatkit|codex[\w-]*"
    r"|live|claude-agent-sdk|claude-code)(:|$)"
)
_ENVIRONMENT = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_PLAIN_URL = re.compile(r"https?://[^\s@?{}\[\]]+")
_CREDENTIAL = re.compile(r"auth|key|token|secret|pass|sig|cookie|credential", re.IGNORECASE)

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

RESULTS_NAME = "promptfoo-results.json"


class PromptfooProvider(Struct, frozen=True):
    place: str
    id: str
    label: str | None = None
    config: dict[str, Any] = {}
    others: dict[str, Any] = {}

    @property
    def name(self) -> str:
        """Short, and without the path or query of an address, which may hold a key."""
        if self.id.startswith(("http:", "https:", "ws:", "wss:", "webhook:")):
            return self.label or self.id.partition(":")[0]
        return self.label or _parts(self.id)[2].rpartition("/")[2] or self.id


def read_providers(source: PromptfooConfig, given: Any, place: str) -> list[PromptfooProvider]:
    found = []
    for index, named in enumerate(listed(given)):
        at = f"{place}[{index}]" if isinstance(given, list) else place
        for item in listed(source.loaded(named)):
            entry = {"id": item} if isinstance(item, str) else source.mapping(item, at)
            if "id" not in entry and len(entry) == 1:
                ((name, options),) = entry.items()
                options = source.mapping(options, at)
                entry = {"label": options.get("id")} | options | {"id": name}
            if not isinstance(entry.get("id"), str):
                raise PlacedError(at, "should be a provider, such as openai:gpt-4.1, or have an `id`.")
            label = entry.pop("label", None)
            config = source.mapping(entry.pop("config", None), f"{at}.config")
            found.append(
                PromptfooProvider(at, entry.pop("id"), None if label is None else str(label), config, entry)
            )
    return found


def _parts(provider_id: str) -> tuple[str, str, str]:
    vendor, _, rest = provider_id.replace("ollama:completion:", "ollama:").partition(":")
    kind, _, model = rest.partition(":")
    return (vendor, _APIS[kind], model) if kind in _APIS else (vendor, "chat", rest)


def connection(
    source: PromptfooConfig, provider: PromptfooProvider, config: dict[str, Any]
) -> dict[str, Any]:
    """Where its calls go. Takes the keys that say so out of `config`."""
    vendor, api, model = _parts(provider.id)
    model = model or str(config.pop("model", ""))
    if vendor not in ("openai", "anthropic", *COMPATIBLE_VENDORS) or _OTHER_APIS.match(model) or not model:
        raise Unsupported("is not a chat model on OpenAI's or Anthropic's API")
    if "{{" in model:
        raise Unsupported("takes its model from a template")
    if provider.others.get("transform"):
        raise Unsupported("has a `transform`, which is code")
    url, variable = COMPATIBLE_VENDORS.get(vendor, (None, None))
    if own_url := _address(source, provider, vendor, config):
        url = own_url
        if vendor == "ollama" and urlsplit(url).hostname not in ("localhost", "127.0.0.1"):
            variable = "OLLAMA_API_KEY"  # With none named, that server would be sent OpenAI's key.
            source.changed.add(provider.place, f"set ${variable}, to any text if the server takes no key.")
    variable = config.pop("apiKeyEnvar", variable)
    if key := config.pop("apiKey", None):
        named = _ENVIRONMENT.fullmatch(str(key).strip())
        # Under a name of its own, or the vendor's key would go to somebody else's server.
        variable = named[1] if named else variable or _variable(provider.name if url else vendor, "API_KEY")
        if not named:
            source.changed.add(provider.place, f"`apiKey` is not copied. Put it in ${variable}.")
    headers = {}
    for name, value in source.mapping(config.pop("headers", None), f"{provider.place}.headers").items():
        headers[name] = _ENVIRONMENT.sub(r"${\1}", str(value))
        if _CREDENTIAL.search(name) and headers[name] == str(value):
            own = _variable(provider.name, name)
            headers[name] = f"${{{own}}}"
            source.changed.add(provider.place, f"the header {name} is not copied. Put it in ${own}.")
    if organization := config.pop("organization", None):
        headers["OpenAI-Organization"] = _ENVIRONMENT.sub(r"${\1}", str(organization))
    entry = {
        "provider": "anthropic" if vendor == "anthropic" else "openai",
        "model": model,
        "api": None if api == "chat" else api,
        "base_url": url,
        "api_key_env": variable,
        "headers": headers,
        # Only OpenAI is sure to know `store`.
        "params": {"store": None} if vendor in COMPATIBLE_VENDORS and api != "embeddings" else None,
    }
    return {key: value for key, value in entry.items() if value}


def _address(
    source: PromptfooConfig, provider: PromptfooProvider, vendor: str, config: dict[str, Any]
) -> str | None:
    environment = source.mapping(source.data.get("env"), "env")
    environment |= source.mapping(provider.others.get("env"), f"{provider.place}.env")
    prefix = vendor.upper()
    host, url = config.pop("apiHost", None), config.pop("apiBaseUrl", None)
    if not url:
        host = host or environment.get(f"{prefix}_API_HOST")
        url = environment.get(f"{prefix}_API_BASE_URL") or environment.get(f"{prefix}_BASE_URL")
        url = f"{str(url).rstrip('/')}/v1" if url and vendor == "ollama" else url
    if not (url := f"https://{host}/v1" if host else url):
        return None
    url = _ENVIRONMENT.sub(lambda match: str(environment.get(match[1], match[0])), str(url))
    if not _PLAIN_URL.fullmatch(url):
        raise Unsupported("has an address that comes from the environment or may hold a credential")
    return url


def _variable(*words: str) -> str:
    return re.sub(r"^(?=\d)|[^A-Z0-9]+", "_", "_".join(words).upper())


def live_entry(
    source: PromptfooConfig, provider: PromptfooProvider, extra: dict[str, Any]
) -> tuple[dict[str, Any], list[Any]]:
    """A model's entry, and the tools that it is offered. `extra` is a prompt's own `config`."""
    config = provider.config | extra
    entry = connection(source, provider, config)
    api = "anthropic" if entry["provider"] == "anthropic" else entry.get("api", "chat")
    offered = [
        item for key in ("tools", "functions") for item in listed(source.loaded(config.pop(key, None)))
    ]
    tools = [_tool(tool) for item in offered for tool in listed(source.loaded(item))]
    params = {key: source.loaded(config.pop(key)) for key in list(config) if key in _PARAMS[api]}
    if isinstance(params.get("response_format"), dict):
        params["response_format"] = _response_format(source, params["response_format"], nested=api == "chat")
    params = _for_responses(params) if api == "responses" else params
    for key in ("passthrough", "extra_body"):
        params |= source.mapping(config.pop(key, None), f"{provider.place}.config.{key}")
    if is_template(params) or FILE in str(params):
        raise Unsupported("has a parameter that is a template or code")
    if params := entry.pop("params", {}) | params:
        entry["params"] = params
    if "maxRetries" in config:
        entry["max_retries"] = config.pop("maxRetries")
    as_chat = entry | {"api": "chat"} if api == "embeddings" else entry
    checked = validated(f"{source.path}: {provider.place}", as_chat, ModelConfig)
    if problem := next(entry_problems(checked), None):
        raise Unsupported(f"sets `{problem.key[-1]}` itself")
    for key in [*(f"config.{key}" for key in config), *sorted(provider.others.keys() - {"prompts", "env"})]:
        source.lost.add(
            provider.place, f"`{key}` has no counterpart. If the API takes it, add it to `params`."
        )
    return entry, tools


def _tool(tool: Any) -> dict[str, Any]:
    declared = tool.get("function", tool) if isinstance(tool, dict) else None
    if not isinstance(declared, dict) or tool.get("type", "function") not in ("function", "custom"):
        raise Unsupported("has a tool that is code, or that the vendor runs")
    declared = {"parameters": declared.get("input_schema")} | declared
    try:
        known = Tool.model_validate({key: declared.get(key) for key in Tool.model_fields})
    except ValidationError:
        raise Unsupported("has a tool that is not a named function") from None
    return known.model_dump(exclude_none=True)


def _response_format(source: PromptfooConfig, given: dict[str, Any], *, nested: bool) -> dict[str, Any]:
    if given.get("type") != "json_schema":
        return given
    inner = source.mapping(given.get("json_schema", given), "response_format.json_schema")
    inner = {"name": "response"} | {
        key: source.loaded(value) for key, value in inner.items() if key != "type"
    }
    return {"type": "json_schema"} | ({"json_schema": inner} if nested else {"strict": True} | inner)


def _for_responses(params: dict[str, Any]) -> dict[str, Any]:
    """Parameters under the Responses API's names. promptfoo takes Chat Completions' for both."""
    for old, group, new in [
        ("reasoning_effort", "reasoning", "effort"),
        ("response_format", "text", "format"),
        ("verbosity", "text", "verbosity"),
    ]:
        if old in params and isinstance(params.get(group, {}), dict):
            params[group] = params.get(group, {}) | {new: params.pop(old)}
    return params


class ImportedModels(Struct):
    models: dict[str, dict[str, Any]] = {}
    route: dict[str, Any] = {}
    firsts: list[str] = []
    """The first model of each provider or results file."""

    def add(self, name: str, entry: dict[str, Any], *, first: bool) -> None:
        self.models[name := unique_name(name, self.models)] = entry
        self.firsts += [name] * first

    @property
    def pair(self) -> dict[str, str]:
        """Two models that differ in one thing, and that can be asked from here if there are such."""
        names = list(dict.fromkeys([*self.firsts, *self.models]))
        live = [name for name in names if self.models[name]["provider"] != "recorded"]
        return dict(zip(("baseline", "candidate"), live if len(live) > 1 else names, strict=False))


def from_providers(
    source: PromptfooConfig, providers: Sequence[PromptfooProvider], prompts: Sequence[Prompt]
) -> ImportedModels:
    imported = ImportedModels()
    for provider in providers:
        own = [(number, prompt) for number, prompt in enumerate(prompts, 1) if _takes(provider, prompt)]
        if not own:
            raise PlacedError(provider.place, "its `prompts` match no prompt's label. Correct them.")
        for number, prompt in own:
            name = provider.name + (f"+{prompt.label or f'prompt-{number}'}" if len(own) > 1 else "")
            try:
                entry = _live(source, imported.route, provider, prompt)
            except Unsupported as cause:
                entry = {"provider": "recorded", "path": RESULTS_NAME, "column": len(imported.models) + 1}
                source.lost.add(
                    prompt.place if prompt.obstacle else f"{provider.place} ({provider.name})",
                    f"{cause}, so replies are read from `promptfoo eval -o {RESULTS_NAME}`.",
                )
            imported.add(name, entry, first=number == own[0][0])
    return imported


def from_results(source: PromptfooConfig, files: Sequence[Path]) -> ImportedModels:
    imported = ImportedModels()
    for path in files:
        if (rows := read_rows(path)) is None:
            raise RegressError(f"{path}: is not promptfoo's results. Write them with `promptfoo eval -o`.")
        headings = headings_of(path, rows)
        for heading in headings:
            entry: dict[str, Any] = {"provider": "recorded", "path": source.from_root(path.resolve())}
            name = path.stem
            if len(headings) > 1:
                entry["column"] = heading.number
                provider = PromptfooProvider("", heading.provider_id, heading.provider_label)
                name += f"-{heading.number}-{provider.name}"
            imported.add(name, entry, first=heading is headings[0])
    return imported


def _takes(provider: PromptfooProvider, prompt: Prompt) -> bool:
    label, wanted = prompt.label or prompt.message, list(map(str, listed(provider.others.get("prompts"))))
    return not wanted or any(label == w or fnmatchcase(label, w) or label.startswith(f"{w}:") for w in wanted)


def _with_instructions(provider: PromptfooProvider, prompt: Prompt) -> tuple[PromptfooProvider, Prompt]:
    """Moves `instructions`, the Responses API's system prompt, from the provider to the prompt."""
    config = provider.config | prompt.config
    text = config.pop("instructions", None)
    is_fixed = isinstance(text, str) and not (is_template(text) or text.startswith(FILE))
    if prompt.lead or not (is_fixed and provider.id.startswith("openai:responses:")):
        return provider, prompt
    lead = [{"role": "system", "content": text}]
    return replace(provider, config=config), replace(prompt, config={}, lead=lead)


def _live(
    source: PromptfooConfig, route: dict[str, Any], provider: PromptfooProvider, prompt: Prompt
) -> dict[str, Any]:
    """The entry for a provider with a prompt. The first one's prompt and tools become the route's."""
    if prompt.obstacle:
        raise Unsupported(prompt.obstacle)
    provider, prompt = _with_instructions(provider, prompt)
    entry, tools = live_entry(source, provider, prompt.config)
    if entry.get("api") == "embeddings":
        raise Unsupported("gives embeddings")
    texts = {"system": prompt.lead[0]["content"] if prompt.lead else "", "prompt": prompt.message}
    if not route:
        route |= {key: value for key, value in (texts | {"tools": tools}).items() if value or key == "prompt"}
    if tools != route.get("tools", []):
        raise Unsupported("has other tools than the first model, and a route has one set")
    if tools:
        source.changed.add(
            provider.place, "text checks do not see tool calls here. Add tool checks for them."
        )
    if not entry.get("params", {}).keys() >= {"temperature"}:
        source.changed.add(
            provider.place,
            "promptfoo adds temperature 0 and a token limit for most models. Here only `params` are sent.",
        )
    own = {key: text for key, text in texts.items() if text != route.get(key, "")}
    return entry | ({"routes": {DEFAULT_ROUTE: own}} if own else {})
