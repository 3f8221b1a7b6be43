"""What a user asked and what production did: whole, and as an outline that is cheap enough for the index."""

import math
from typing import Annotated, Any, Literal

import msgspec
from pydantic import AfterValidator, Field

from regress_pipeline.config.routes import DEFAULT_ROUTE, Tool
from regress_pipeline.config.section import Texts
from regress_pipeline.formats import jsontext
from regress_pipeline.model.conversation import Attachment, Name, RawMessage, Record, Text, ToolCall

UNKEYED = ":unkeyed"
TOKEN_LIMIT, SCHEMA, TOOL_CHOICE, API = "max_tokens", "response_schema", "tool_choice", "api"

_Name = Annotated[str, msgspec.Meta(min_length=1)]


def made_up_id(kind: Literal["row", "turn"], content: Any) -> str:
    """An id for a turn that has none. Guesses at the text can be tested on it, so the index keys it."""
    return f"{kind}-{jsontext.digest(content)[:16]}{UNKEYED}"


def _finite(number: float | None) -> float | None:
    """The number if JSON can hold it. Text such as "inf" reads as one that it cannot."""
    return number if number is not None and math.isfinite(number) else None


class LoggedTool(Tool):
    annotations: dict[str, Any] | None = Field(default=None, exclude=True)
    """As MCP has them. They are no part of a case, or of a request."""

    @property
    def is_read_only(self) -> bool | None:
        hints = self.annotations or {}
        said = False if hints.get("destructiveHint") is True else None
        return hint if isinstance(hint := hints.get("readOnlyHint"), bool) else said


class Turn(Record):
    request_id: Name
    ts: str | float | None = None
    route: Name = DEFAULT_ROUTE
    input: Text
    input_attachments: list[Attachment] = Field(default_factory=list)
    output: Text
    history: list[RawMessage] = Field(default_factory=list)
    tool_calls: list[ToolCall] = Field(default_factory=list)
    tags: Texts = Field(default_factory=list)
    system: str | None = None
    tools: list[LoggedTool] | None = None
    model: str | None = None
    latency_ms: Annotated[float | None, AfterValidator(_finite)] = None
    conversation_id: Name | None = None
    retrieval_context: list[str] | None = None
    feedback: Literal["down"] | None = None
    settings: dict[str, Any] = Field(default_factory=dict, exclude=True)
    """How the request was set, apart from its messages and tools. Its tool choice is a list, by round."""


class _Call(msgspec.Struct, gc=False):
    name: _Name
    round: int | None = None


class _Tool(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None
    annotations: dict[str, Any] | None = None


class TurnOutline(msgspec.Struct, gc=False):
    """A turn in its usual shape.

    It accepts nothing that `Turn` refuses, so that an indexed turn can be fetched. That is why it also
    types the fields that the index does not keep.
    """

    request_id: _Name | int
    input: Any
    output: Any
    ts: str | float | None = None
    route: _Name | None = None
    input_attachments: list[dict[str, Any]] | None = None
    history: list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None
    tags: list[str] | None = None
    system: str | None = None
    tools: list[_Tool] | None = None
    model: str | None = None
    latency_ms: float | None = None
    conversation_id: _Name | None = None
    retrieval_context: list[str] | None = None
    feedback: Literal["down"] | None = None

    def __post_init__(self) -> None:
        if self.input is None:
            raise ValueError("there is no input")
        if not (isinstance(self.input, str) and isinstance(self.output, str)):
            self.input, self.output = jsontext.as_text(self.input), jsontext.as_text(self.output)
        for message in self.history or ():
            if not (isinstance(role := message.get("role"), str) and role):
                raise ValueError("a message has no role")


Scanned = tuple[int, int, TurnOutline]
"""A turn's line, position and outline. A position means something only to the reader that gave it."""


def outline_of(turn: Turn) -> TurnOutline:
    return msgspec.convert(turn.as_json(), TurnOutline)
