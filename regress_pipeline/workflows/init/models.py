"""The `baseline`, `candidate`, `models` and `judges` sections, from model names and logged parameters."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from regress_pipeline.config.models import DEFAULT, is_local
from regress_pipeline.config.writing import COMPATIBLE_VENDORS, unique_name
from regress_pipeline.errors import some
from regress_pipeline.formats.yaml_writing import Commented
from regress_pipeline.logs.turn import SCHEMA, TOKEN_LIMIT
from regress_pipeline.model.dialects import lacking, translated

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
_CLOUDS = {
    "azure": "its endpoint as `base_url`, and its deployment as `model`. It uses Entra, or your Azure key",
    "bedrock": "its `region`, unless AWS_REGION is set. It uses your AWS credentials",
    "vertex": "its `project` and `region`. It uses your Google credentials",
}
_ALIASES = {"gemini": "google", "together_ai": "togetherai", "vertex_ai": "vertex"}
_DOTTED_CLAUDE = re.compile(r"claude-[\w-]*\d\.\d")
"""As OpenRouter names them. Anthropic's own ids have a hyphen there."""
_SAMPLING = {"temperature", "top_p", "top_k"}
_ADAPT = "If the vendor refuses a parameter or names its other API, do as it says, and report that."

LoggedParams = Mapping[str, Mapping[str, Any]]
"""The logged request parameters of every route. None stands for one that varies."""

_AS_LOGGED = "As logged. Remove any that your app will not send to this model."

_UNKNOWN = "YOUR-MODEL"


@dataclass(frozen=True)
class ModelName:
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


def _params_for(model: ModelName, logged: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The logged parameters under the names of the model's API, and those that it has no name for."""
    names = {TOKEN_LIMIT: "max_completion_tokens"} if model.vendor in ("openai", "azure") else {}
    params = {names.get(n, n): value for n, value in logged.items() if n != SCHEMA and value is not None}
    lost = lacking(params, model.api)
    return translated({n: value for n, value in params.items() if n not in lost}, model.api), lost


def _entry_with_params(
    model: ModelName, key: str, settings: LoggedParams, *, is_baseline: bool
) -> dict[str, Any]:
    params = {route: _params_for(model, own)[0] for route, own in settings.items()}
    first, *others = params.values()
    common = {name: value for name, value in first.items() if all(o.get(name) == value for o in others)}
    rest = {route: {n: v for n, v in own.items() if n not in common} for route, own in params.items()}
    entry: dict[str, Any] = model.entry(key) | {"adapt": Commented(True, _ADAPT)}
    if is_baseline and model.vendor == "anthropic" and any(_SAMPLING & own.keys() for own in params.values()):
        entry["headers"] = Commented(
            {"anthropic-version": "2023-06-01"}, "Later versions refuse a temperature."
        )
    if common:
        entry["params"] = Commented(entry.get("params", {}) | common, _AS_LOGGED)
    if overrides := {route: {"params": own} for route, own in rest.items() if own}:
        entry["routes"] = Commented(overrides, _AS_LOGGED)
    return entry


def _left_out(settings: LoggedParams) -> list[str]:
    return [
        f"On {route}, the logged {name} varies, so it was left out. Put yours under the model's `params`."
        if name != SCHEMA
        else f"The logged response schema varies or holds personal data. Set routes.{route}.{SCHEMA}."
        for route, own in settings.items()
        for name, value in own.items()
        if value is None
    ]


@dataclass
class ModelSections:
    sections: dict[str, Any] = field(default_factory=dict)
    to_do: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def model_sections(
    baseline: str | None,
    candidate: str | None,
    logged: dict[str, int],
    settings: LoggedParams,
    *,
    judge: bool,
) -> ModelSections:
    """The sections on models. `logged` counts the drawn turns by their model, commonest first."""
    result, entries = ModelSections(to_do=_left_out(settings)), dict[str, Any]()
    models: dict[str, ModelName] = {}

    def add(role: str, name: str, note: str, key: str | None = None) -> None:
        model = parse_model_name(name)
        key = key or next((k for k, other in models.items() if other == model), unique_name(model.id, models))
        if key not in models and model.provider in _CLOUDS:
            result.to_do.append(f"Give models.{key} {_CLOUDS[model.provider]}.")
        if lost := sorted({name for own in settings.values() for name in _params_for(model, own)[1]}):
            result.notes.append(
                f"The API of {key} has nothing like the logged {some(lost)}, so it goes without."
            )
        if key not in models and model.vendor is None and name != _UNKNOWN and not model.is_served_locally:
            result.to_do.append(
                f"The name {name} does not say who serves it. Under models.{key}, set `base_url` and "
                "`api_key_env` for an OpenAI-compatible server, or change `provider`."
            )
        if key not in models:
            entries[key] = _entry_with_params(model, key, settings, is_baseline=role == "baseline")
        models[key] = model
        result.sections[role] = Commented(key, note)

    if baseline:
        add("baseline", baseline, "the model that you run today")
    elif logged:
        commonest, *others = logged
        share = f"answered {logged[commonest]} of {sum(logged.values())} drawn turns"
        add("baseline", commonest, share + (f"; the logs also have {some(others, 3)}" if others else ""))
    else:
        add("baseline", _UNKNOWN, "the logs name no model", "current")
        result.to_do.append(
            f"The logs name no model. Under models.current, replace {_UNKNOWN} with the one that you run "
            "today, and set its `provider`."
        )
    if candidate:
        add("candidate", candidate, "the one that `regress compare` tries unless you name another")
    else:
        like = next(iter(entries.values()))
        as_logged = {name: value.value for name, value in like.items() if isinstance(value, Commented)}
        key = unique_name("next", models)
        result.sections["candidate"] = Commented(key, "The model to try.", suggested=True)
        entries[key] = Commented(
            {"provider": like["provider"], "model": _UNKNOWN} | as_logged, "", suggested=True
        )
        result.to_do.append(
            f"Name the model to try: uncomment `candidate: {key}` and models.{key}, and fill in its `model`."
        )
    result.sections["models"] = {
        k: e if isinstance(e, Commented) else Commented(e, "") for k, e in entries.items()
    }
    if judge:
        _add_referee(result, next(iter(models.values())))
    needed = dict.fromkeys(model.key_variable for model in models.values() if not model.is_served_locally)
    if unset := [variable for variable in needed if variable and not os.environ.get(variable)]:
        result.to_do.append(f"Set {' and '.join(unset)} in the environment.")
    return result


def _add_referee(result: ModelSections, baseline: ModelName) -> None:
    """Makes the baseline the referee, without its parameters: the app's token limit could cut a ruling."""
    entry = baseline.entry(DEFAULT)
    result.sections["judges"] = {
        DEFAULT: Commented(entry, "the baseline's model; a stronger third one is better")
    }
    result.sections["referee"] = Commented(DEFAULT, "rules on each answer that differs from production's")
    result.notes.append(
        "The baseline's model is the referee, which rules whether a changed answer is worse. That costs two "
        "short calls for each changed answer, typically one case in seven. A model may favour its own "
        f"answers, so put a stronger third one under judges.{DEFAULT} if you can. To do without, remove "
        "`referee`."
    )
    if baseline.provider in _CLOUDS or not (
        baseline.vendor or (baseline.is_served_locally and baseline.id != _UNKNOWN)
    ):
        result.to_do.append(
            f"Give judges.{DEFAULT} the same model and endpoint, or those of a stronger model."
        )
