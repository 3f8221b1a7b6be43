"""An entry of `models`, from a model's name alone."""

import re
from dataclasses import dataclass
from typing import Any

from regress_pipeline.config.writing.vendors import COMPATIBLE

_FAMILIES = {
    "anthropic": r"claude-[\w.-]+$",
    "openai": r"(ft:)?(gpt-(?!oss)|chatgpt-|o\d)",
    "google": r"(models/)?gemini-",
    "mistral": r"(mistral|ministral|magistral|codestral|devstral|pixtral)-[\w-]*(latest|\d{4})$",
    "deepseek": r"deepseek-(chat|reasoner)$",
    "xai": r"grok-",
}
_PREFIXED = re.compile(r"(\w+)[:/](.+)")
_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
_ALIASES = {"gemini": "google", "together_ai": "togetherai"}


@dataclass(frozen=True)
class Model:
    id: str
    vendor: str | None
    """None if the name does not tell."""

    @property
    def key_variable(self) -> str | None:
        return COMPATIBLE[self.vendor][1] if self.vendor in COMPATIBLE else _KEYS.get(self.vendor or "")

    def entry(self, key: str) -> dict[str, Any]:
        entry: dict[str, Any] = {"provider": "anthropic" if self.vendor == "anthropic" else "openai"}
        if key != self.id:
            entry["model"] = self.id
        if self.vendor in COMPATIBLE:
            entry["base_url"] = COMPATIBLE[self.vendor][0]
            entry |= {"api_key_env": self.key_variable} if self.key_variable else {}
            entry["params"] = {"store": None}  # Only OpenAI is sure to know `store`.
        return entry


def model_named(name: str) -> Model:
    """A vendor may stand before the name, as in groq:llama-3.3-70b or LiteLLM's openai/gpt-4o."""
    if prefixed := _PREFIXED.fullmatch(name):
        vendor = _ALIASES.get(prefixed[1], prefixed[1])
        if vendor in _KEYS or vendor in COMPATIBLE:
            return Model(prefixed[2], vendor)
    return Model(name, next((vendor for vendor, form in _FAMILIES.items() if re.match(form, name)), None))
