"""Replies that a team already has, in a JSON Lines file. The file is read on every run."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from regress_pipeline.errors import plural
from regress_pipeline.golden.case import Case
from regress_pipeline.logs.turn import Name, Record, Text, ToolCall
from regress_pipeline.replay.provider import Provider
from regress_pipeline.replay.reply import Reply
from regress_pipeline.storage.jsonl import read_records

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Tokens = Annotated[int, Field(ge=0, lt=2**63)]


class RecordedLine(Record):
    id: Name | None = None
    input: Text | None = None
    route: Name | None = None
    output: Text
    tool_calls: list[ToolCall] = Field(default_factory=list)
    latency_ms: Amount | None = None
    cost_usd: Amount | None = None
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None

    @model_validator(mode="after")
    def _names_its_case(self) -> Self:
        if self.id is None and self.input is None:
            raise ValueError("has neither `id` nor `input`, so it answers no case. Add one of them.")
        return self


class RecordedProvider(Provider):
    def __init__(self, path: Path, cases: Sequence[Case]) -> None:
        self._name = path.name
        ids = {case.id for case in cases}
        lines = [line for _, line in read_records(path, RecordedLine)]
        by_id, by_input = defaultdict(list), defaultdict(list)
        for line in lines:
            if line.id in ids:
                by_id[line.id].append(line)
            else:
                by_input[line.input].append(line)
        self._lines = {
            case.id: by_id[case.id] or [ln for ln in by_input[case.input] if ln.route in (None, case.route)]
            for case in cases
        }
        self._unused = len(lines) - len({id(line) for held in self._lines.values() for line in held})

    async def reply(self, case: Case, sample: int) -> Reply:
        lines = self._lines[case.id]
        if sample >= len(lines):
            return Reply(
                error=f"missing reply: {self._name} has no line with the case's id or input. Add one."
            )
        line = lines[sample]
        return Reply(
            line.output,
            line.tool_calls,
            line.latency_ms,
            line.cost_usd,
            line.input_tokens,
            line.output_tokens,
        )

    def samples_held(self, case: Case) -> int:
        return len(self._lines[case.id])

    def notes(self) -> list[str]:
        if not self._unused:
            return []
        return [f"{self._name} has {plural(self._unused, 'line')} for cases outside this dataset."]
