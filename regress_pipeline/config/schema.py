"""The whole of regress.yaml, and the references between its sections."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from regress_pipeline.config.datasets import DatasetConfig
from regress_pipeline.config.judges import JudgeConfig
from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.pii import PiiConfig
from regress_pipeline.config.policy import GateConfig, PromoteConfig
from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.config.schedule import ScheduleConfig
from regress_pipeline.config.section import Section
from regress_pipeline.errors import suggest
from regress_pipeline.formats.validation import Problem

REFERENCES = {"dataset": "datasets", "baseline": "models", "candidate": "models"}

_PARTITION_KEY = re.compile(r"(?!.*\.\.\.)[^|,\[\]\x00-\x1f\x7f]{1,100}")


def is_partition_key(name: str) -> bool:
    return _PARTITION_KEY.fullmatch(name) is not None


class Config(Section):
    logs: LogsConfig | None = None
    pii: PiiConfig = PiiConfig()
    datasets: dict[str, DatasetConfig] = Field(min_length=1)
    dataset: str | None = None
    baseline: str
    candidate: str | None = None
    models: dict[str, ModelConfig] = Field(min_length=1)
    judges: dict[str, JudgeConfig] = Field(default_factory=dict)
    routes: dict[str, RouteConfig] = Field(default_factory=dict)
    gate: GateConfig = GateConfig()
    promote: PromoteConfig = PromoteConfig()
    schedule: ScheduleConfig = ScheduleConfig()
    shards: Annotated[int, Field(ge=1, le=256)] = 4
    """How many steps a replay is split into, where it runs on workers."""
    max_cost_usd: NonNegativeFloat | None = None

    def route(self, name: str) -> RouteConfig:
        """A route's settings. A route that is not listed has none."""
        return self.routes.get(name, _UNLISTED)

    def lineage(self, version: str) -> list[str]:
        """The versions that one extends, oldest first, and then itself."""
        parent = self.datasets[version].extends
        return [*(self.lineage(parent) if parent else []), version]

    def problems(self) -> Iterator[Problem]:
        for key, section in REFERENCES.items():
            name, valid = getattr(self, key), getattr(self, section)
            if name is not None and name not in valid:
                yield Problem((key,), f"{name!r} is not under `{section}`. {suggest(name, valid)}")
        for place, (name, dataset) in enumerate(self.datasets.items()):
            earlier = list(self.datasets)[:place]
            if dataset.extends is not None and dataset.extends not in earlier:
                cause = (
                    f"{dataset.extends!r} is not a version listed above it. "
                    f"{suggest(dataset.extends, earlier)}"
                )
                yield Problem(("datasets", name, "extends"), cause)
        for section in ("datasets", "models"):
            for name in getattr(self, section):
                if not is_partition_key(name):
                    yield Problem(
                        (section, name),
                        "cannot be a Dagster partition. Use 1 to 100 characters, without | , [ ] or '...'.",
                    )


_UNLISTED = RouteConfig()
