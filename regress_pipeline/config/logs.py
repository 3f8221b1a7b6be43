"""The `logs` section: which production logs to read, and which of their turns."""

from datetime import datetime

from pydantic import Field

from regress_pipeline.config.section import Section, Share, Texts


class LogFilter(Section):
    since: datetime | None = None
    until: datetime | None = None
    """Exclusive. A time with no zone is UTC."""
    routes: Texts | None = None
    models: Texts | None = None
    """Like `routes`, these may hold the wildcard `*`."""


class LogColumns(Section):
    """The column, or dotted path, of each field of a turn. A field left out is looked for by its own name."""

    request_id: str | None = None
    ts: str | None = None
    route: str | None = None
    input: str | None = None
    output: str | None = None
    history: str | None = None
    tool_calls: str | None = None
    tags: str | None = None
    system: str | None = None
    tools: str | None = None
    model: str | None = None
    latency_ms: str | None = None


class LogsConfig(Section):
    paths: Texts = Field(min_length=1)
    format: str = "auto"
    """`logs/catalog.py` knows the names."""
    columns: LogColumns | None = None
    route_field: str | None = None
    """A dotted path, in a logged record, to the value that names its route."""
    filter: LogFilter = LogFilter()
    max_rejected: Share = 0.1
