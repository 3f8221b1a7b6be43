"""The `models` section: who answers the cases."""

from typing import Literal

from regress_pipeline.config.section import Section


class ModelConfig(Section):
    provider: Literal["recorded"]
    model: str | None = None
    path: str
