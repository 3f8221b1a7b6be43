"""A model's answer to a case, and its row in Parquet."""

import json
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, Self

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.model.conversation import ToolCall

Side = Literal["baseline", "candidate"]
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
    "unreached_round": "int64",
    "answered_by": "string",
    "bought_in": "string",
    "params": "string",
    "source": "string",
}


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
    unreached_round: int | None = None
    """The first logged round that the model had no way to reach, as the case lacks a tool's result."""
    answered_by: str | None = None
    bought_in: str | None = None
    params: str | None = None
    """As sent, in JSON."""
    source: str | None = None
    """Equal on two replies to a case only if they are samples of one stored set."""

    @cached_property
    def json(self) -> Any:
        """The output's JSON, extracted leniently, or NO_JSON."""
        return extract_json(self.output)

    def as_row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FIELDS} | {
            "tool_names": [call.name for call in self.tool_calls],
            "tool_calls": jsontext.dumps([call.as_json() for call in self.tool_calls]),
        }

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        calls = [ToolCall.model_validate(call) for call in json.loads(row["tool_calls"])]
        return cls(tool_calls=calls, **{name: row[name] for name in _FIELDS if name != "tool_calls"})


_FIELDS = [column.name for column in fields(Reply)]
