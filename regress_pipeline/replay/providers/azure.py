"""Azure OpenAI, with a key or else with Microsoft Entra. A model's id is the name of its deployment."""

import asyncio
import os
from functools import partial
from typing import Any

from msgspec.structs import replace

from regress_pipeline.replay.providers import openai
from regress_pipeline.replay.providers.endpoint import Vendor, from_extra

_API_VERSION = "2025-04-01-preview"
_SCOPE = "https://cognitiveservices.azure.com/.default"


def _client(sdk: Any, key: str, options: dict[str, Any]) -> Any:
    version = (
        options["default_query"].get("api-version") or os.environ.get("OPENAI_API_VERSION") or _API_VERSION
    )
    address = options["base_url"].removesuffix("/v1").removesuffix("/openai")
    options |= {"base_url": address if "/openai/" in address else f"{address}/openai", "api_version": version}
    if key:
        return sdk.AsyncAzureOpenAI(api_key=key, **options)
    identity = from_extra("azure.identity", "azure")
    token = identity.get_bearer_token_provider(identity.DefaultAzureCredential(), _SCOPE)
    return sdk.AsyncAzureOpenAI(azure_ad_token_provider=partial(asyncio.to_thread, token), **options)


_VENDOR = Vendor(
    "", "openai", key_variable="AZURE_OPENAI_API_KEY", url_variable="AZURE_OPENAI_ENDPOINT", cloud=_client
)


PROVIDER = replace(
    openai.PROVIDER,
    chat=lambda root, entry: openai.chat_api(entry, _VENDOR),
    embeddings=lambda root, entry: openai.EmbeddingsApi(entry, _VENDOR),
)
