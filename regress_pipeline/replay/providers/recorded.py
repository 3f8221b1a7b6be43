"""Replies that a team already has, in a JSON Lines file. The file is read on every run."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from regress_pipeline.errors import plural
from regress_pipeline.golden.case import Case
from regress_pipeline.logs.turn import Name, Record, Text, ToolCall
from regress_pipeline.replay.provider import Provider
from regress_pipeline.replay.reply import Reply
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.files import file_hash
from regress_pipeline.storage.jsonl import read_records

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Tokens = Annotated[int, Field(ge=0, lt=2**63)]


class Answer(Record):
    """What a user's file or function may say of a reply, beside its text."""

    tool_calls: list[ToolCall] = Field(default_factory=list)
    latency_ms: Amount | None = None
    cost_usd: Amount | None = None
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None


class RecordedLine(Answer):
    id: Name | None = None
    input: Text | None = None
    route: Name | None = None
    output: Text

    @model_validator(mode="after")
    def _names_its_case(self) -> Self:
        if self.id is None and self.input is None:
            raise ValueError("has neither `id` nor `input`, so it answers no case. Add one of them.")
        return self


class RecordedProvider(Provider):
    def __init__(self, path: Path, cases: Sequence[Case]) -> None:
        self._path, self._cases = path, cases
        self._hash = file_hash(path)
        self._source = jsontext.digest(str(path.resolve()))[:32]

    @cached_property
    def _all_lines(self) -> list[RecordedLine]:
        return [line for _, line in read_records(self._path, RecordedLine)]

    @cached_property
    def _lines(self) -> dict[str, list[RecordedLine]]:
        ids = {case.id for case in self._cases}
        by_id, by_input = defaultdict(list), defaultdict(list)
        for line in self._all_lines:
            if line.id in ids:
                by_id[line.id].append(line)
            else:
                by_input[line.input].append(line)
        return {
            case.id: by_id[case.id] or [ln for ln in by_input[case.input] if ln.route in (None, case.route)]
            for case in self._cases
        }

    async def reply(self, case: Case, sample: int) -> Reply:
        lines = self._lines[case.id]
        if sample >= len(lines):
            return Reply(error=f"missing reply: {self._path.name} has no line with its id or input. Add one.")
        line = lines[sample]
        figures = (line.latency_ms, line.cost_usd, line.input_tokens, line.output_tokens)
        return Reply(line.output, line.tool_calls, *figures, source=self._source)

    def samples_held(self, case: Case) -> int:
        return len(self._lines[case.id])

    def fingerprint(self) -> object:
        return [self._source, self._hash]

    def notes(self) -> list[str]:
        unused = len(self._all_lines) - len({id(line) for held in self._lines.values() for line in held})
        return (
            [f"{self._path.name} has {plural(unused, 'line')} for cases outside this dataset."]
            if unused
            else []
        )
