"""The `logs` and `pii` sections: which production logs to read, and what to scrub from them."""

from datetime import datetime
from typing import Annotated, Any, Self

import regex
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from regress_pipeline.config.section import Section, Share, Texts

_FUNCTION = regex.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


class LogFilter(Section):
    since: datetime | None = None
    """The earliest time. With this or `until`, a turn that has no readable time is left out."""
    until: datetime | None = None
    """Exclusive. A time with no zone is UTC."""
    routes: Texts | None = None
    """Their names, which may hold the wildcard `*`."""
    models: Texts | None = None
    """Likewise, the models that answered."""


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
    conversation_id: str | None = None
    retrieval_context: str | None = None
    feedback: str | None = None


class LogsConfig(Section):
    paths: Texts = Field(default_factory=list)
    """Files, folders, globs or `s3://` URLs."""
    query: str | None = None
    """SQL for DuckDB. The rows of its last statement are the log."""
    database: str | None = None
    """A DuckDB file, whose tables `query` can name."""
    function: str | None = None
    """Your `module:function`, which yields the log's records."""
    format: str = "auto"
    """A [format](log-formats.md), or your `module:function`, where it is not recognised."""
    record: str | None = None
    """A dotted path to the record inside a wrapper, or `line` for one that follows a line's prefix."""
    columns: LogColumns | None = None
    """For a table."""
    route_field: str | None = None
    """A dotted path, in a logged record, to the value that names its route."""
    attachments: bool = False
    """Keep turns with images and PDFs. Those cannot be scrubbed, and are stored outside Git."""
    filter: LogFilter = LogFilter()
    """Which turns may be drawn."""
    max_rejected: Share = 0.1
    """The share of entries that may be unusable. More is an error."""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.paths or self.query or self.function):
            raise ValueError("needs `paths`, a `query` or a `function`, to say where the logs are.")
        if self.database and not self.query:
            raise ValueError("has a `database` and no `query`. Add one, such as `select * from calls`.")
        if self.function and not _FUNCTION.fullmatch(self.function):
            raise ValueError("has a `function` that is not written as module:function.")
        return self

    @property
    def names_a_function(self) -> bool:
        return _FUNCTION.fullmatch(self.format) is not None


def _searchable(source: str) -> str:
    try:
        compiled = regex.compile(source)
    except regex.error as error:
        raise ValueError(f"is not a regular expression ({error}). Write it in single quotes.") from None
    if "\b" in source:
        raise ValueError(r"holds a backspace, which is what \b means in double quotes. Use single quotes.")
    if compiled.fullmatch(""):
        raise ValueError("matches empty text. Make it require at least one character.")
    return source


def _named(patterns: Any) -> Any:
    listed = [patterns] if isinstance(patterns, str) else patterns
    return {f"pattern_{n}": each for n, each in enumerate(listed, 1)} if isinstance(listed, list) else listed


def _as_texts(values: Any) -> Any:
    """The values as a list of texts. YAML reads an unquoted phone or card as a number."""
    listed = [values] if isinstance(values, str | int) else values
    return (
        [str(each) if type(each) is int else each for each in listed] if isinstance(listed, list) else listed
    )


class PiiConfig(Section):
    names: bool = True
    """Whether to replace people's names, which takes a model."""
    model: Annotated[str, Field(min_length=1)] = "dslim/bert-base-NER"
    """That model, as a Hugging Face id or a folder."""
    patterns: Annotated[dict[str, Annotated[str, AfterValidator(_searchable)]], BeforeValidator(_named)] = (
        Field(default_factory=dict)
    )
    """Your own regular expressions, by name, in single quotes."""
    allow: Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_as_texts)] = Field(
        default_factory=list
    )
    """Values that stay, in any letter case or layout, such as your support address."""
