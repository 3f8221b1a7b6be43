"""What a turn needs from outside its model before it can go on, such as a tool's result."""

from typing import Any, Literal, NamedTuple

from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import CallFailed

Helper = Literal["function", "stand-in", "user"]


class Need(NamedTuple):
    """It names no side or sample, so that all who need the same thing share one answer."""

    of: Helper
    route: str
    blocks: tuple[tuple[str, str], ...]


class Waiting(Exception):
    """The turn has a need that is yet to be met."""


class Needs:
    """Turns pause at a need, so that all of those in a run are met together, in a batch if need be."""

    def __init__(self) -> None:
        self.met: dict[Need, Any] = {}
        """A `CallFailed` stands for an answer that could not be had."""
        self.open: dict[Need, None] = {}

    def answer(self, of: Helper, route: str, **blocks: Any) -> Any:
        need = Need(of, route, tuple((name, jsontext.dumps(v)) for name, v in blocks.items() if v))
        if need not in self.met:
            self.open[need] = None
            raise Waiting
        if isinstance(found := self.met[need], CallFailed):
            raise found
        return found
