"""The part of a turn that the index needs, in a form cheap enough to make for millions of lines."""

from typing import Annotated, Any

import msgspec

from regress_pipeline.formats.jsontext import as_text
from regress_pipeline.logs.turn import Turn

_Name = Annotated[str, msgspec.Meta(min_length=1)]


class _Call(msgspec.Struct, gc=False):
    name: _Name
    round: int | None = None


class _Tool(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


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
    history: list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None
    tags: list[str] | None = None
    system: str | None = None
    tools: list[_Tool] | None = None
    model: str | None = None
    latency_ms: float | None = None

    def __post_init__(self) -> None:
        if self.input is None:
            raise ValueError("there is no input")
        if not (isinstance(self.input, str) and isinstance(self.output, str)):
            self.input, self.output = as_text(self.input), as_text(self.output)
        for message in self.history or ():
            if not (isinstance(role := message.get("role"), str) and role):
                raise ValueError("a message has no role")


Scanned = tuple[int, int, TurnOutline]
"""A turn's line, position and outline. A position means something only to the reader that gave it."""


def outline_of(turn: Turn) -> TurnOutline:
    return msgspec.convert(turn.as_json(), TurnOutline)
