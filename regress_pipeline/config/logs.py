"""The `logs` section: which production logs to read, and which of their turns."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from regress_pipeline.config.section import Section, Share, Texts


class LogFilter(Section):
    since: datetime | None = None
    until: datetime | None = None
    """Exclusive. A time with no zone is UTC."""
    routes: Texts | None = None
    models: Texts | None = None
    """Like `routes`, these may hold the wildcard `*`."""


class LogsConfig(Section):
    paths: Texts = Field(min_length=1)
    format: Literal["auto", "regress"] = "auto"
    route_field: str | None = None
    """A dotted path, in a logged record, to the value that names its route."""
    filter: LogFilter = LogFilter()
    max_rejected: Share = 0.1
