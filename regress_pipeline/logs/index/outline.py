"""The part of a turn that the index needs, in a form cheap enough to make for millions of lines."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.turn import Turn

_Name = Annotated[str, msgspec.Meta(min_length=1)]

NULL = msgspec.Raw(b"null")
_TURNS_HELD = 128
"""With their text, so few."""

_canonical = msgspec.json.Encoder(order="sorted").encode


class MessageOutline(msgspec.Struct, gc=False, frozen=True, forbid_unknown_fields=True):
    role: _Name
    content: str


class CallOutline(msgspec.Struct, gc=False, frozen=True):
    name: _Name
    round: int | None = None


class ToolOutline(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class Outline(msgspec.Struct, gc=False):
    """A turn in its usual shape. It types fields that the index does not keep, too.

    Apart from a null input it accepts nothing that `Turn` refuses, so that an indexed turn can be fetched.
    """

    request_id: _Name | int
    input: msgspec.Raw
    """As JSON. Making a string of it, only to hash it, would be a large part of the cost."""
    output: str | None
    ts: str | float | None = None
    route: _Name | None = None
    history: tuple[MessageOutline, ...] | None = None
    tool_calls: tuple[CallOutline, ...] | None = None
    tags: tuple[str, ...] | None = None
    system: str | None = None
    tools: list[ToolOutline] | None = None
    model: str | None = None
    latency_ms: float | None = None


class LooseOutline(Outline, gc=False):
    """Takes any message and an output that is JSON, and refuses a null input. It is slower to make."""

    output: Any
    history: tuple[Any, ...] | None = None

    def __post_init__(self) -> None:
        if self.input == NULL:
            raise ValueError("there is no input")
        if type(self.output) is not str:
            self.output = jsontext.as_text(self.output)
        if self.history:
            self.history = tuple(map(_message, self.history))


def _message(message: Any) -> MessageOutline:
    """Equal for messages that differ only in the order of their keys, or in keys that are null."""
    if type(message) is not dict or not (role := message.get("role")) or type(role) is not str:
        raise ValueError("a message has no role")
    if None in message.values():
        message = {key: value for key, value in message.items() if value is not None}
    if len(message) == 2 and type(content := message.get("content")) is str:
        return MessageOutline(role, content)
    return MessageOutline("", _canonical(message).decode())


def outline_of(turn: Turn) -> Outline:
    record = turn.as_json() | {"input": msgspec.Raw(msgspec.json.encode(turn.input))}
    return msgspec.convert(record, LooseOutline)


class Scanned(NamedTuple):
    """Some turns of a file. A position means something only to the reader that gave it."""

    lines: NDArray[np.int64]
    positions: NDArray[np.int64]
    turns: Sequence[Outline]


def gathered(found: Iterator[tuple[int, int, Outline]]) -> Iterator[Scanned]:
    while some := list(islice(found, _TURNS_HELD)):
        lines, positions, turns = zip(*some, strict=True)
        yield Scanned(np.array(lines), np.array(positions), turns)
