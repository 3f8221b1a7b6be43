"""Every provider, found in `replay/providers/`, and an entry of `models:` or `judges:` as one of them."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from regress_pipeline.config.models import JudgeConfig, ModelConfig
from regress_pipeline.discovery import modules_of
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.validation import Problem, unknown_value
from regress_pipeline.replay import providers
from regress_pipeline.replay.api import Api
from regress_pipeline.replay.providers.provider_type import ProviderType

_RECORDED = ProviderType(keys=frozenset({"routes", "path", "column"}), needs="path")


@cache
def _providers(only: str | None = None) -> dict[str, ProviderType]:
    live = {
        name: file.PROVIDER for name, file in modules_of(providers, only).items() if hasattr(file, "PROVIDER")
    }
    return live | {"recorded": _RECORDED}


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
        for key in sorted(entry.model_fields_set & {"routes", "max_rounds"}):
            yield Problem((key,), "has no meaning for a judge. Remove it.")
    yield from found.problems(entry)


def _can_serve(kind: ProviderType, entry: ModelConfig) -> bool:
    return bool(kind.chat or (kind.embeddings if isinstance(entry, JudgeConfig) else kind is _RECORDED))
