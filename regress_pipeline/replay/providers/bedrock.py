"""Claude on Amazon Bedrock, with a Bedrock API key or else with AWS's own credentials."""

import os
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.replay.api import Api, FatalFailure
from regress_pipeline.replay.providers import anthropic
from regress_pipeline.replay.providers.endpoint import Vendor, from_extra


def _api(root: Path, entry: ModelConfig) -> Api:
    region = entry.region or os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")

    def client(sdk: Any, key: str, options: dict[str, Any]) -> Any:
        if not region:
            raise FatalFailure("Bedrock needs a region. Set the model's `region`, or AWS_REGION.")
        if not key:
            from_extra("boto3", "bedrock")
        return sdk.AsyncAnthropicBedrock(aws_region=region, api_key=key or None, **options)

    url = f"https://bedrock-runtime.{region}.amazonaws.com"
    vendor = Vendor(url, "anthropic", "AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL", client)
    return anthropic.MessagesApi(entry, replace(vendor, version="bedrock-2023-05-31"))


PROVIDER = replace(anthropic.PROVIDER, chat=_api, keys=anthropic.PROVIDER.keys | {"region"})
