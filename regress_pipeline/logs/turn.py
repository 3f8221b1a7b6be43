"""What a user asked, and what production did."""

import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from regress_pipeline.config.routes import DEFAULT_ROUTE, Tool
from regress_pipeline.config.section import Texts
from regress_pipeline.formats import jsontext
from regress_pipeline.model.conversation import Name, RawMessage, Record, Text, ToolCall

UNKEYED = ":unkeyed"


def made_up_id(kind: Literal["row", "turn"], content: Any) -> str:
    """For a turn that has none. Guesses at the text can be tested against it, so the index keys it."""
    return f"{kind}-{jsontext.digest(content)[:16]}{UNKEYED}"


def _finite(number: float | None) -> float | None:
    """Text such as "inf" reads as a number, which JSON then cannot hold."""
    return number if number is not None and math.isfinite(number) else None


class Turn(Record):
    request_id: Name
    ts: str | float | None = None
    route: Name = DEFAULT_ROUTE
    input: Text
    output: Text
    history: list[RawMessage] = Field(default_factory=list)
    tool_calls: list[ToolCall] = Field(default_factory=list)
    tags: Texts = Field(default_factory=list)
    system: str | None = None
    tools: list[Tool] | None = None
    model: str | None = None
    latency_ms: Annotated[float | None, AfterValidator(_finite)] = None
