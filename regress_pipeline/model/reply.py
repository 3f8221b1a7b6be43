"""A model's reply to a case: its transcript, with what that took and where it came from."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.transcript import Stop, Transcript

Side = Literal["baseline", "candidate"]
SIDES: tuple[Side, Side] = ("baseline", "candidate")

_NOTHING = Transcript.of()


class Reply(Struct, frozen=True):
    transcript: Transcript = _NOTHING
    latency_ms: float | None = None
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    error: str | None = None
    """Why there is no reply. This is never the model's fault, and never scored."""
    answered_by: str | None = None
    bought_in: str | None = None
    params: str | None = None
    """As sent, in JSON."""
    source: str | None = None
    """Equal on two replies to a case only if they are samples of one stored set."""
    promoted_text: str | None = None
    """Of a baseline of record's reply: what the route's parser gave when it was promoted."""
    promoted_fault: str | None = None
    """Why that parser could not use it."""
    context: str | None = None
    """What a service says that it retrieved, as a JSON list."""

    @classmethod
    def of(cls, output: str, calls: Sequence[ToolCall] = (), **facts: Any) -> Self:
        return cls(Transcript.of(output, calls), **facts)

    @property
    def output(self) -> str:
        return self.transcript.output

    @property
    def tool_calls(self) -> list[ToolCall]:
        return self.transcript.tool_calls

    @property
    def json(self) -> Any:
        return self.transcript.json

    @property
    def is_empty(self) -> bool:
        return not (self.output.strip() or self.tool_calls or self.error)

    def with_output(self, text: str) -> Self:
        return replace(self, transcript=self.transcript.with_output(text))

    def with_calls(self, calls: Sequence[ToolCall]) -> Self:
        return replace(self, transcript=Transcript.of(self.output, calls, self.transcript.stop))

    def with_stop(self, stop: Stop | None) -> Self:
        return replace(self, transcript=replace(self.transcript, stop=stop))
