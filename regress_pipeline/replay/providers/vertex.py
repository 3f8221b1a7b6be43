"""Claude on Google's Vertex AI, with an access token or else with Google's own credentials."""

import os
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.replay.api import Api, FatalFailure
from regress_pipeline.replay.providers import anthropic
from regress_pipeline.replay.providers.endpoint import Vendor, from_extra

_HOSTS = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}


def _api(root: Path, entry: ModelConfig) -> Api:
    region = entry.region or os.environ.get("CLOUD_ML_REGION") or "global"

    def client(sdk: Any, key: str, options: dict[str, Any]) -> Any:
        if not (project := entry.project or os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID")):
            raise FatalFailure(
                "Vertex needs a project. Set the model's `project`, or ANTHROPIC_VERTEX_PROJECT_ID."
            )
        if not key:
            from_extra("google.auth", "vertex")
        return sdk.AsyncAnthropicVertex(
            region=region, project_id=project, access_token=key or None, **options
        )

    url = f"https://{_HOSTS.get(region, f'{region}-aiplatform')}.googleapis.com/v1"
    vendor = Vendor(url, "anthropic", "VERTEX_ACCESS_TOKEN", "ANTHROPIC_VERTEX_BASE_URL", client)
    return anthropic.MessagesApi(entry, replace(vendor, version="vertex-2023-10-16"))


PROVIDER = replace(anthropic.PROVIDER, chat=_api, keys=anthropic.PROVIDER.keys | {"region", "project"})
