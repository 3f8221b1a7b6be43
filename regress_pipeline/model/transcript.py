"""A transcript: all that a model did and said on a case. Checks, judges and reports all read this."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.model.conversation import ToolCall

StopKind = Literal["unfinished", "changed", "resumable", "unruled", "look-up", "no-result", "waiting"]
"""`unfinished` counts against the model: it was cut short, filtered or refused. With the others, the tool
loop could not be played on. It stopped at a call that production did not make, at such a call that a person's
`same` would let it go on from (`unruled` in older records), at a further look-up, or at a logged call that
has no result. One that is `waiting` goes on once a stand-in, a function or the simulated user has answered.
"""


class Stop(NamedTuple):
    """Why a transcript ends before the model's final text."""

    kind: StopKind
    reason: str
    unreached_round: int | None = None
    """The first logged round that the model had no way to reach, as the case lacks a tool's result."""


class Round(NamedTuple):
    """One answer of the model. Each call has the result that it was served, if any."""

    text: str
    tool_calls: list[ToolCall]
    user: str | None = None
    """In a whole conversation, what the user said next."""

    def as_json(self) -> dict[str, Any]:
        played = {"text": self.text, "tool_calls": [call.as_json() for call in self.tool_calls]}
        return played if self.user is None else played | {"user": self.user}


def rounds_of(calls: Iterable[ToolCall]) -> list[Round]:
    """The rounds of which only the calls are known."""
    return [Round("", list(made)) for _, made in groupby(calls, lambda call: call.round or 0)]


class Transcript(Struct, frozen=True, dict=True):
    rounds: Sequence[Round]
    """In order, and at least one. The last has the output."""
    stop: Stop | None = None

    @classmethod
    def of(cls, output: str = "", calls: Sequence[ToolCall] = (), stop: Stop | None = None) -> Self:
        """From a source that gives the calls and the last text, but not what was said between them."""
        earlier = rounds_of(calls) if calls else []
        unanswered = earlier.pop().tool_calls if earlier and stop else []
        return cls([*earlier, Round(output, unanswered)], stop)

    @property
    def output(self) -> str:
        return self.rounds[-1].text

    @property
    def text(self) -> str:
        """All that it said, in every round."""
        return "\n\n".join(each.text for each in self.rounds if each.text)

    @property
    def shown(self) -> str:
        """As one text, for a judge to read. Rulings on pairs hold its hash, so its form cannot change."""
        output = self.text if len(self.turns) > 1 else self.output
        calls = jsontext.dumps([{"name": call.name, "args": call.args} for call in self.tool_calls])
        return output if calls == "[]" else f"{output}\n\n[It called these tools: {calls}]".lstrip("\n")

    @property
    def turns(self) -> list[list[Round]]:
        """The rounds that answer each of the user's messages."""
        turns: list[list[Round]] = [[]]
        for each in self.rounds:
            turns[-1].append(each)
            turns += [] if each.user is None else [[]]
        return turns

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call for each in self.rounds for call in each.tool_calls]

    @cached_property
    def json(self) -> Any:
        """The output's JSON, extracted leniently, or NO_JSON."""
        return extract_json(self.output)

    @property
    def unfinished(self) -> str | None:
        """Why the model's reply is not whole."""
        return self.stop.reason if self.stop and self.stop.kind == "unfinished" else None

    @property
    def stopped(self) -> str | None:
        """Why the tool loop could not be played on, so that `output` is not the final text."""
        return self.stop.reason if self.stop and self.stop.kind != "unfinished" else None

    @property
    def unreached_round(self) -> int | None:
        return self.stop.unreached_round if self.stop else None

    @property
    def has_results(self) -> bool:
        """Whether its rounds tell more than its output and its bare calls do."""
        return any(r.user is not None or any(call.has_result for call in r.tool_calls) for r in self.rounds)

    def stopped_at(self, *kinds: StopKind) -> bool:
        return self.stop is not None and self.stop.kind in kinds

    def with_output(self, text: str) -> Self:
        return replace(self, rounds=[*self.rounds[:-1], self.rounds[-1]._replace(text=text)])
