"""OpenAI, and every server that speaks its APIs."""

import math
from typing import Any

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.replay.api import Api, ApiResponse, Body, Request, TransientFailure
from regress_pipeline.replay.providers import base
from regress_pipeline.replay.providers.catalog import HTTP_KEYS, HTTP_RESERVED, ProviderType
from regress_pipeline.replay.providers.chat import ChatApi
from regress_pipeline.replay.providers.endpoint import Vendor
from regress_pipeline.replay.providers.responses import ResponsesApi

_VENDOR = Vendor("https://api.openai.com/v1", sdk="openai")
_LARGEST_FLOAT32 = 3e38


class EmbeddingsApi(base.HttpApi):
    """The caller adds the texts to the body as `input`, and finds their vectors in the response's `carry`."""

    name = "embeddings"
    path = "/embeddings"
    takes_token_limit = has_batches = False

    def _translate(self, request: Request) -> Body:
        return {"model": request.model}

    async def send(self, body: Body) -> ApiResponse:
        answer = await super().send(body)
        if len(answer.carry) != len(body["input"]):
            raise TransientFailure("The server did not send one embedding for each text.", billable=True)
        return answer

    def _read(self, reply: dict[str, Any]) -> ApiResponse:
        placed = {item.get("index", place): item["embedding"] for place, item in enumerate(reply["data"])}
        vectors = [placed[place] for place in range(len(reply["data"]))]
        if not all(0 < math.hypot(*vector) < _LARGEST_FLOAT32 for vector in vectors):
            raise ValueError
        usage = reply.get("usage")
        tokens = base.count(usage, "prompt_tokens") or base.count(usage, "total_tokens")
        return ApiResponse(carry=vectors, usage=base.tokens(tokens, 0))


def chat_api(entry: ModelConfig, vendor: Vendor) -> Api:
    return ResponsesApi(entry, vendor) if entry.api == "responses" else ChatApi(entry, vendor)


PROVIDER = ProviderType(
    chat=lambda root, entry: chat_api(entry, _VENDOR),
    embeddings=lambda root, entry: EmbeddingsApi(entry, _VENDOR),
    keys=HTTP_KEYS | {"api"},
    reserved_params=HTTP_RESERVED,
)
