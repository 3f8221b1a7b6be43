"""Which API serves a model's entry."""

from pathlib import Path

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.replay.api import Api
from regress_pipeline.replay.apis.chat import ChatApi
from regress_pipeline.replay.apis.messages import MessagesApi
from regress_pipeline.replay.apis.python import PythonApi
from regress_pipeline.replay.apis.responses import ResponsesApi


def api_of(root: Path, entry: ModelConfig) -> Api:
    if entry.provider == "python":
        return PythonApi(root, entry)
    if entry.provider == "anthropic":
        return MessagesApi(entry)
    return ResponsesApi(entry) if entry.api == "responses" else ChatApi(entry)
