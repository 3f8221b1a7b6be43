"""OpenAI, and every server that speaks its APIs."""

from pathlib import Path

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.replay.api import Api
from regress_pipeline.replay.providers.chat import ChatApi
from regress_pipeline.replay.providers.embeddings import EmbeddingsApi
from regress_pipeline.replay.providers.endpoint import Vendor
from regress_pipeline.replay.providers.provider_type import HTTP_KEYS, HTTP_RESERVED, ProviderType
from regress_pipeline.replay.providers.responses import ResponsesApi

_VENDOR = Vendor("https://api.openai.com/v1", sdk="openai")


def _chat(root: Path, entry: ModelConfig) -> Api:
    return ResponsesApi(entry, _VENDOR) if entry.api == "responses" else ChatApi(entry, _VENDOR)


PROVIDER = ProviderType(
    chat=_chat,
    embeddings=lambda root, entry: EmbeddingsApi(entry, _VENDOR),
    keys=HTTP_KEYS | {"api"},
    reserved_params=HTTP_RESERVED,
)
