"""The part of a turn that the index needs, in a form cheap enough to make for millions of lines."""

from typing import Annotated, Any

import msgspec

from regress_pipeline.logs.turn import Turn

_Name = Annotated[str, msgspec.Meta(min_length=1)]


class CallOutline(msgspec.Struct, gc=False):
    name: _Name
    round: int | None = None


class ToolOutline(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class Outline(msgspec.Struct, gc=False):
    """Accepts nothing that `Turn` refuses, so that an indexed turn can always be fetched.

    That is why it also types fields that the index does not keep.
    """

    request_id: _Name | int
    input: str
    output: str | None
    ts: str | float | None = None
    route: _Name | None = None
    history: list[dict[str, Any]] | None = None
    tool_calls: list[CallOutline] | None = None
    tags: list[str] | None = None
    system: str | None = None
    tools: list[ToolOutline] | None = None
    model: str | None = None
    latency_ms: float | None = None

    def __post_init__(self) -> None:
        for message in self.history or ():
            role = message.get("role")
            if not role or not isinstance(role, str):
                raise ValueError("a message has no role")


def outline_of(turn: Turn) -> Outline:
    return msgspec.convert(turn.as_json(), Outline)
