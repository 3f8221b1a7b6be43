"""What a file in this folder declares as its `PROVIDER`, to be a value of `provider` in regress.yaml."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.formats.validation import Problem
from regress_pipeline.replay.api import Api

ApiMaker = Callable[[Path, ModelConfig], Api]
"""It is given the project's folder and the model's entry."""

LIVE_KEYS = frozenset({"routes", "params", "concurrency", "max_retries", "timeout", "deadline", "price"})
HTTP_KEYS = LIVE_KEYS | {"base_url", "api_key_env", "headers", "max_rounds"}
HTTP_RESERVED = frozenset({"model", "messages", "input", "system", "instructions", "tools", "stream"})


@dataclass(frozen=True, kw_only=True)
class ProviderType:
    chat: ApiMaker | None = None
    """With it, the provider can be a model or a grading judge."""
    embeddings: ApiMaker | None = None
    keys: frozenset[str] = LIVE_KEYS
    """The keys that an entry may set, beside `provider` and `model`."""
    needs: str | None = None
    """A key that it must set."""
    reserved_params: frozenset[str] = frozenset()
    required_params: Mapping[str, Any] = field(default_factory=dict)
    """Sent where `params` lacks them, and the report says so."""
    retries: int = 7

    def added_params(self, params: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in self.required_params.items() if name not in params}

    def problems(self, entry: ModelConfig) -> Iterator[Problem]:
        for key in sorted(entry.model_fields_set - self.keys - {"provider", "model"}):
            yield Problem((key,), f"has no meaning for provider `{entry.provider}`. Remove it.")
        if self.needs and getattr(entry, self.needs) is None:
            yield Problem((self.needs,), f"is missing. Provider `{entry.provider}` needs it.")
        places = [((), entry.params), *((("routes", r), o.params) for r, o in entry.routes.items())]
        for place, params in places:
            for key in sorted(params.keys() & self.reserved_params):
                cause = "cannot be a parameter: the model, the route and the case set it. Remove it."
                yield Problem((*place, "params", key), cause)
