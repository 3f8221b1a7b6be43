"""A model's entry for regress.yaml, from its name and the settings of the logged requests."""

import os
import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from regress_pipeline.config.models import ModelConfig, is_local
from regress_pipeline.config.writing import COMPATIBLE_VENDORS
from regress_pipeline.formats.commented import Commented
from regress_pipeline.logs.turn import API, SCHEMA, TOKEN_LIMIT
from regress_pipeline.model.dialects import lacking, shared, translated

_FAMILIES = {
    "anthropic": r"claude-[\w.-]+$",
    "bedrock": r"(\w+\.)?anthropic\.claude-|arn:aws[\w-]*:bedrock:.*anthropic\.claude-",
    "vertex": r"claude-[\w-]+@\w+$",
    "openai": r"(ft:)?(gpt-(?!oss)|chatgpt-|o\d)",
    "google": r"(models/)?gemini-",
    "mistral": r"(mistral|ministral|magistral|codestral|devstral|pixtral)-[\w-]*(latest|\d{4})$",
    "deepseek": r"deepseek-(chat|reasoner)$",
    "xai": r"grok-",
}
_PREFIXED = re.compile(r"(\w+)[:/](.+)")
_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
_CLOUDS = ("azure", "bedrock", "vertex")
_ALIASES = {"gemini": "google", "together_ai": "togetherai", "vertex_ai": "vertex"}
_DOTTED_CLAUDE = re.compile(r"claude-[\w-]*\d\.\d")
"""As OpenRouter names them. Anthropic's own ids have a hyphen there."""
_SAMPLING = {"temperature", "top_p", "top_k"}
_FEWEST_ROUNDS = 20
_ADAPT = "If the vendor refuses a parameter or names its other API, do as it says, and report that."

UNKNOWN = "YOUR-MODEL"
"""Stands in regress.yaml for an id that the user has yet to give."""

_AS_LOGGED = "As logged. Remove any that your app will not send to this model."


class ModelName(Struct, frozen=True):
    id: str
    vendor: str | None
    """None if the name does not tell."""

    @property
    def key_variable(self) -> str | None:
        return (
            COMPATIBLE_VENDORS[self.vendor][1]
            if self.vendor in COMPATIBLE_VENDORS
            else _KEYS.get(self.vendor or "")
        )

    @property
    def api(self) -> str:
        return "messages" if self.vendor in ("anthropic", "bedrock", "vertex") else "chat"

    @property
    def provider(self) -> str:
        return self.vendor if self.vendor and self.vendor in ("anthropic", *_CLOUDS) else "openai"

    @property
    def is_served_locally(self) -> bool:
        return self.vendor not in COMPATIBLE_VENDORS and is_local(
            os.environ.get(f"{self.provider.upper()}_BASE_URL", "")
        )

    def entry(self, key: str) -> dict[str, Any]:
        entry: dict[str, Any] = {"provider": self.provider}
        if key != self.id:
            entry["model"] = self.id
        if self.vendor in COMPATIBLE_VENDORS:
            entry["base_url"] = COMPATIBLE_VENDORS[self.vendor][0]
            entry |= {"api_key_env": self.key_variable} if self.key_variable else {}
            entry["params"] = {"store": None}  # Only OpenAI is sure to know `store`.
        return entry


def parse_model_name(name: str) -> ModelName:
    """A model's id and vendor. That may stand first, as in groq:llama-3.3-70b or LiteLLM's openai/gpt-4o."""
    if prefixed := _PREFIXED.fullmatch(name):
        vendor = _ALIASES.get(prefixed[1], prefixed[1])
        if name.startswith("anthropic/") and _DOTTED_CLAUDE.match(prefixed[2]):
            return ModelName(name, "openrouter")
        if (
            vendor in _KEYS
            or vendor in COMPATIBLE_VENDORS
            or (vendor in _CLOUDS and (vendor == "azure" or "claude" in name))
        ):
            return ModelName(prefixed[2], vendor)
    if _DOTTED_CLAUDE.match(name):
        return ModelName(name.replace(".", "-"), "anthropic")
    return ModelName(name, next((vendor for vendor, form in _FAMILIES.items() if re.match(form, name)), None))


class LoggedRequests(Struct, frozen=True):
    settings: Mapping[str, Mapping[str, Any]]
    """Of every route. None stands for one that varies."""
    model: str | None = None
    """The one that answered most of them."""
    longest_turn: int | None = None
    """In model calls, if any turn calls a tool."""

    @property
    def max_rounds(self) -> int | None:
        """With room for a model that takes another path, or makes one by one the calls of a round."""
        return self.longest_turn and max(_FEWEST_ROUNDS, 2 * self.longest_turn)

    def api_for(self, model: ModelName, route: str) -> str:
        """That which production used, unless the model's vendor may not have it."""
        vendors = (None, "openai", "azure", self.model and parse_model_name(self.model).vendor)
        may_choose = model.api == "chat" and model.vendor in vendors
        return (may_choose and self.settings[route].get(API)) or model.api

    def lost_on(self, model: ModelName) -> list[str]:
        """The parameters that its API has nothing like."""
        lost = (lacking(dict(own), self.api_for(model, route)) for route, own in self.settings.items())
        return sorted({name for names in lost for name in names})

    def entry(self, model: ModelName, key: str, *, is_baseline: bool = False) -> dict[str, Any]:
        params = {route: self._params(model, route) for route in self.settings}
        common, entry = shared(list(params.values())), model.entry(key)
        on_responses = [route for route in params if self.api_for(model, route) == "responses"]
        if on_responses and len(on_responses) == len(params):
            entry["api"], on_responses = Commented("responses", "as logged"), []
        entry["adapt"] = Commented(True, _ADAPT)
        if self.max_rounds:
            why = f"the longest logged turn took {self.longest_turn} model calls"
            entry["max_rounds"] = Commented(self.max_rounds, why)
        if is_baseline and model.vendor == "anthropic" and any(_SAMPLING & p.keys() for p in params.values()):
            entry["headers"] = Commented(
                {"anthropic-version": "2023-06-01"}, "Later versions refuse a temperature."
            )
        if common:
            entry["params"] = Commented(entry.get("params", {}) | common, _AS_LOGGED)
        overrides: dict[str, dict[str, Any]] = {route: {"api": "responses"} for route in on_responses}
        for route, own in params.items():
            if rest := {name: value for name, value in own.items() if name not in common}:
                overrides.setdefault(route, {})["params"] = rest
        return entry | ({"routes": Commented(overrides, _AS_LOGGED)} if overrides else {})

    def override(self, key: str, entry: ModelConfig, route: str, earlier: "LoggedRequests") -> dict[str, Any]:
        """What an entry that was made for the `earlier` routes needs, to ask a further one as logged.

        A parameter that the user has taken out of the entry stays out, and one of the user's own stays in.
        """
        model = parse_model_name(entry.model or key)
        if entry.provider not in (*_KEYS, *_CLOUDS):
            return {}
        if model.provider != entry.provider:
            model = ModelName(model.id, None if entry.provider == "openai" else entry.provider)
        logged = {n: value for name in earlier.settings for n, value in earlier._params(model, name).items()}
        sent = set(entry.params).union(*(override.params for override in entry.routes.values()))
        wanted = {n: value for n, value in self._params(model, route).items() if n in sent or n not in logged}
        params = dict.fromkeys(n for n in logged if entry.params.get(n) == logged[n]) | wanted
        params = {name: value for name, value in params.items() if value != entry.params.get(name)}
        moves = self.api_for(model, route) == "responses" and entry.api != "responses"
        return ({"api": "responses"} if moves else {}) | ({"params": params} if params else {})

    def _params(self, model: ModelName, route: str) -> dict[str, Any]:
        """The logged ones, under the names of the model's API."""
        logged, api = dict(self.settings[route]), self.api_for(model, route)
        names = {TOKEN_LIMIT: "max_completion_tokens"} if model.vendor in ("openai", "azure") else {}
        left_out = (SCHEMA, API, *lacking(logged, api))
        kept = {
            names.get(n, n): value for n, value in logged.items() if n not in left_out and value is not None
        }
        return translated(kept, api)
