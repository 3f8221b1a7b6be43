"""What a provider is, and every one that there is: each is a file in this folder with a `PROVIDER`."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from regress_pipeline.config.models import LOGGED, JudgeConfig, ModelConfig
from regress_pipeline.discovery import modules_of
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.validation import Problem, unknown_value
from regress_pipeline.replay import providers
from regress_pipeline.replay.api import Api

ApiMaker = Callable[[Path, ModelConfig], Api]
"""It is given the project's folder and the model's entry."""

LIVE_KEYS = frozenset(
    {"routes", "params", "concurrency", "max_retries", "timeout", "deadline", "price", "max_call_usd"}
)
HTTP_KEYS = LIVE_KEYS | {"base_url", "api_key_env", "headers", "max_rounds", "answers_as", "adapt"}
HTTP_RESERVED = frozenset({"model", "messages", "input", "system", "instructions", "tools", "stream"})


class ProviderType(Struct, frozen=True, kw_only=True):
    """What a file declares as its `PROVIDER`, to be a value of `provider` in regress.yaml."""

    chat: ApiMaker | None = None
    """With it, the provider can be a model or a grading judge."""
    embeddings: ApiMaker | None = None
    keys: frozenset[str] = LIVE_KEYS
    """The keys that an entry may set, beside `provider` and `model`."""
    needs: str | None = None
    """A key that it must set."""
    reserved_params: frozenset[str] = frozenset()
    required_params: Mapping[str, Any] = {}
    """Sent where `params` lacks them, and the report says so."""

    def problems(self, entry: ModelConfig) -> Iterator[Problem]:
        meaningless = f"has no meaning for provider `{entry.provider}`. Remove it."
        for key in sorted(entry.model_fields_set - self.keys - {"provider", "model"}):
            yield Problem((key,), meaningless)
        if self.needs and getattr(entry, self.needs) is None:
            yield Problem((self.needs,), f"is missing. Provider `{entry.provider}` needs it.")
        for route in (r for r, override in entry.routes.items() if override.api and "api" not in self.keys):
            yield Problem(("routes", route, "api"), meaningless)
        places = [((), entry.params), *((("routes", r), o.params) for r, o in entry.routes.items())]
        for place, params in places:
            for key in sorted(params.keys() & self.reserved_params):
                cause = "cannot be a parameter: the model, the route and the case set it. Remove it."
                yield Problem((*place, "params", key), cause)


_NOT_LIVE = {
    "recorded": ProviderType(keys=frozenset({"routes", "path", "column"}), needs="path"),
    LOGGED: ProviderType(keys=frozenset({"routes"})),
}


@cache
def _providers(only: str | None = None) -> dict[str, ProviderType]:
    live = {
        name: file.PROVIDER for name, file in modules_of(providers, only).items() if hasattr(file, "PROVIDER")
    }
    return live | _NOT_LIVE


def type_of(entry: ModelConfig) -> ProviderType:
    """regress.yaml has been checked by now, but a baseline of record brings an entry of its own."""
    if (found := _providers(entry.provider).get(entry.provider)) is None:
        raise RegressError(f"This release has no provider {entry.provider!r}. Upgrade regress-pipeline.")
    return found


def api_of(root: Path, entry: ModelConfig, *, embeddings: bool = False) -> Api:
    make = type_of(entry).embeddings if embeddings else type_of(entry).chat
    assert make is not None
    return make(root, entry)


def entry_problems(entry: ModelConfig) -> Iterator[Problem]:
    found = _providers(entry.provider).get(entry.provider)
    if found is None or not _can_serve(found, entry):
        valid = [name for name, kind in _providers().items() if _can_serve(kind, entry)]
        yield Problem(("provider",), unknown_value(entry.provider, valid))
        return
    if isinstance(entry, JudgeConfig) and found.chat:
        for key in sorted(entry.model_fields_set & {"routes", "max_rounds", "adapt"}):
            yield Problem((key,), "has no meaning for a judge. Remove it.")
    yield from found.problems(entry)


def _can_serve(kind: ProviderType, entry: ModelConfig) -> bool:
    return bool(
        kind.chat or (kind.embeddings if isinstance(entry, JudgeConfig) else kind in _NOT_LIVE.values())
    )
