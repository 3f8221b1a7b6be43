"""The `datasets` section: where each version's cases come from."""

from typing import Any, Self

from pydantic import model_validator

from regress_pipeline.config.section import Count, Section


class DatasetConfig(Section):
    per_route: Count | None = None
    """Cases on each route. Turns tagged `edge` come first, and are all kept even if there are more."""
    seed: int = 0
    file: str | None = None
    route: str | None = None
    """For the cases of `file` that name none."""
    extends: str | None = None
    note: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = (self.per_route is not None) + (self.file is not None)
        if sources > 1 or not (sources or self.extends):
            raise ValueError(
                "needs exactly one of `per_route` (sample the logs) and `file` (your own cases)."
            )
        if self.route is not None and self.file is None:
            raise ValueError("has a `route`, which is for the cases of a `file`. Remove it.")
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """What decides the version's cases."""
        return self.model_dump(exclude_none=True, exclude={"note"} if self.per_route else {"note", "seed"})
