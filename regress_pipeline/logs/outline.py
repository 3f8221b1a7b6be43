"""The part of a turn that the index needs, in a form cheap enough to make for millions of lines."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from regress_pipeline.logs.turn import Turn

_Name = Annotated[str, msgspec.Meta(min_length=1)]

_NULL = msgspec.Raw(b"null")
_TURNS_HELD = 128
"""With their text, so few."""


class CallOutline(msgspec.Struct, gc=False, frozen=True):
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
    input: msgspec.Raw
    """As JSON. Making a string of it, only to hash it, would be a large part of the cost."""
    output: str | None
    ts: str | float | None = None
    route: _Name | None = None
    history: list[dict[str, Any]] | None = None
    tool_calls: tuple[CallOutline, ...] | None = None
    tags: tuple[str, ...] | None = None
    system: str | None = None
    tools: list[ToolOutline] | None = None
    model: str | None = None
    latency_ms: float | None = None

    def __post_init__(self) -> None:
        if self.input == _NULL:
            raise ValueError("there is no input")
        for message in self.history or ():
            role = message.get("role")
            if not role or not isinstance(role, str):
                raise ValueError("a message has no role")


def outline_of(turn: Turn) -> Outline:
    return msgspec.convert(turn.as_json() | {"input": msgspec.Raw(msgspec.json.encode(turn.input))}, Outline)


class Scanned(NamedTuple):
    """Some turns of a file. A position means something only to the reader that gave it."""

    lines: NDArray[np.int64]
    positions: NDArray[np.int64]
    turns: Sequence[Outline]


def gathered(found: Iterator[tuple[int, int, Outline]]) -> Iterator[Scanned]:
    while some := list(islice(found, _TURNS_HELD)):
        lines, positions, turns = zip(*some, strict=True)
        yield Scanned(np.array(lines), np.array(positions), turns)
