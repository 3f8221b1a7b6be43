"""A model's answer to a case, and its row in Parquet."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, Self

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.model.conversation import Record, ToolCall

Side = Literal["baseline", "candidate"]
Stop = Literal["changed", "resumable", "unruled", "look-up", "no-result"]
"""Why a tool loop stopped: at a call that production did not make, at such a call that a ruling of `same`
would let it go on from, at one of those on which the referee failed, at a further read-only call, or at a
logged call that has no result."""
SIDES: tuple[Side, Side] = ("baseline", "candidate")

COLUMNS = {
    "case_id": "string",
    "route": "string",
    "side": "string",
    "model": "string",
    "sample": "int32",
    "output": "string",
    "tool_names": "string[]",
    "tool_calls": "string",
    "latency_ms": "float64",
    "cost_usd": "float64",
    "input_tokens": "int64",
    "output_tokens": "int64",
    "error": "string",
    "unfinished": "string",
    "stopped": "string",
    "stop": "string",
    "unreached_round": "int64",
    "answered_by": "string",
    "bought_in": "string",
    "params": "string",
    "source": "string",
    "transcript": "string",
    "promoted_text": "string",
    "promoted_fault": "string",
    "context": "string",
}


class Round(Record):
    """One answer of the model within a reply. Each call has the result that it was served, if any."""

    text: str
    tool_calls: list[ToolCall]


def rounds_of(calls: Iterable[ToolCall]) -> list[Round]:
    """The rounds of which only the calls are known."""
    return [Round(text="", tool_calls=list(made)) for _, made in groupby(calls, lambda call: call.round or 0)]


@dataclass(frozen=True)
class Reply:
    output: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    latency_ms: float | None = None
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    error: str | None = None
    """Why there is no reply. This is never the model's fault, and never scored."""
    unfinished: str | None = None
    """Why the reply is not whole, which counts against the model."""
    stopped: str | None = None
    """Why the tool loop could not be played on, so that `output` is not the final text."""
    stop: Stop | None = None
    unreached_round: int | None = None
    """The first logged round that the model had no way to reach, as the case lacks a tool's result."""
    answered_by: str | None = None
    bought_in: str | None = None
    params: str | None = None
    """As sent, in JSON."""
    source: str | None = None
    """Equal on two replies to a case only if they are samples of one stored set."""
    tool_rounds: list[Round] = field(default_factory=list)
    """The rounds before the last, where more is known of them than `tool_calls` tells. See `transcript`."""
    promoted_text: str | None = None
    """Of a baseline of record's reply: what the route's parser gave when it was promoted."""
    promoted_fault: str | None = None
    """Why that parser could not use it."""
    context: str | None = None
    """What a service says that it retrieved, as a JSON list."""

    @property
    def transcript(self) -> list[Round]:
        """Every round in order, as far as it is known. The last one has the output."""
        played = sum(len(earlier.tool_calls) for earlier in self.tool_rounds)
        rest = rounds_of(self.tool_calls[played:])
        unanswered = rest.pop().tool_calls if rest and (self.stopped or self.unfinished) else []
        return [*self.tool_rounds, *rest, Round(text=self.output, tool_calls=unanswered)]

    @cached_property
    def json(self) -> Any:
        """The output's JSON, extracted leniently, or NO_JSON."""
        return extract_json(self.output)

    def as_row(self) -> dict[str, Any]:
        rounds = [each.as_json() for each in self.transcript] if self.tool_rounds else None
        return {name: getattr(self, name) for name in _SCALARS} | {
            "tool_names": [call.name for call in self.tool_calls],
            "tool_calls": jsontext.dumps([call.as_json() for call in self.tool_calls]),
            "transcript": jsontext.dumps(rounds) if rounds else None,
        }

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        calls = [ToolCall.model_validate(call) for call in json.loads(row["tool_calls"])]
        stored = row.get("transcript")  # The first release wrote no such column.
        rounds = [Round.model_validate(earlier) for earlier in json.loads(stored)[:-1]] if stored else []
        return cls(tool_calls=calls, tool_rounds=rounds, **{n: row[n] for n in _SCALARS if n in row})


_SCALARS = [column.name for column in fields(Reply) if column.name not in ("tool_calls", "tool_rounds")]
