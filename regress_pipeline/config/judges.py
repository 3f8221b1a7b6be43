"""The `judges` section: models that grade or embed replies, and are not themselves under test."""

import re
from collections.abc import Mapping
from typing import Literal

from regress_pipeline.config.models import ModelConfig, Price

DEFAULT, EMBEDDING = "default", "embedding"
LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"

_EMBEDDING_NAME = re.compile(r"embed|minilm|mpnet|\b(bge|gte|e5|voyage)\b", re.IGNORECASE)


class JudgeConfig(ModelConfig):
    api: Literal["chat", "responses", "embeddings"] = "chat"  # type: ignore[assignment]

    @property
    def embeds(self) -> bool:
        """Whether it is known to give embeddings, and so no verdicts."""
        if self.provider == "local" or "api" in self.model_fields_set:
            return self.provider == "local" or self.api == "embeddings"
        return self.provider == "openai" and _EMBEDDING_NAME.search(self.model or "") is not None

    def resolved(self, name: str) -> "JudgeConfig":
        """With its defaults filled in."""
        if self.provider != "local":
            return self.model_copy(update={"model": self.model or name})
        free = {"price": Price(input=0, output=0), "concurrency": 1, "max_retries": 0}
        return self.model_copy(update={"model": self.model or LOCAL_MODEL, **free})


def find_judge(
    judges: Mapping[str, JudgeConfig], name: str | None, *, embeddings: bool
) -> tuple[str, JudgeConfig] | None:
    """The judge that a check names, or else the one that it gets."""
    if name is None and embeddings:
        if EMBEDDING in judges:
            name = EMBEDDING
        elif not (DEFAULT in judges and judges[DEFAULT].embeds):
            return "local", JudgeConfig(provider="local").resolved("local")
    name = name or DEFAULT
    return (name, judges[name].resolved(name)) if name in judges else None
