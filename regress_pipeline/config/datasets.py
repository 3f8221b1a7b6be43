"""The `datasets` section: where each version's cases come from."""

from typing import Any, Self

from pydantic import model_validator

from regress_pipeline.config.section import Count, Section


class DatasetConfig(Section):
    per_route: Count | None = None
    """Cases on each route. Turns tagged `edge` come first, and are all kept even if there are more."""
    seed: int = 0
    file: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.per_route is None) == (self.file is None):
            raise ValueError(
                "needs exactly one of `per_route` (sample the logs) and `file` (your own cases)."
            )
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """What decides the version's cases."""
        return {"per_route": self.per_route, "seed": self.seed} if self.file is None else {"file": self.file}
