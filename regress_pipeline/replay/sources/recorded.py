"""Replies that a team already has, in JSON Lines or in promptfoo's results. The file is read on every run."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec import Struct
from msgspec.structs import replace
from pydantic import model_validator

from regress_pipeline.config.project import Project
from regress_pipeline.datasets.files.promptfoo_results import column_of, read_rows, rows_by_case
from regress_pipeline.datasets.versions.manifest import draws_of
from regress_pipeline.errors import RegressError, plural, some
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.jsonl import read_models
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import Name, Text, ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.transcript import Transcript
from regress_pipeline.privacy.key import KEY_VARIABLE, key_fingerprint, load_key
from regress_pipeline.replay.api import Answer
from regress_pipeline.replay.sources.source import ReplySource
from regress_pipeline.storage.files import MAX_TEXT_BYTES, file_hash

if TYPE_CHECKING:
    from regress_pipeline.privacy.scrubber import Scrubber

UNUSED = "for cases outside this dataset."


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

    def reply(self, source: str) -> Reply:
        figures = (self.latency_ms, self.cost_usd, self.input_tokens, self.output_tokens)
        return Reply(Transcript.of(self.output, self.tool_calls), *figures, source=source)


class _Recording(Struct, frozen=True):
    replies: dict[str, list[Reply]]
    """By case id."""
    unused: int
    unit: str
    matched_by: str


class Originals:
    """The replies hold the personal data that their cases were scrubbed of, so both sides would fail."""

    def __init__(self, project: Project, version: str) -> None:
        self._project = project
        self._draws = [draw for draw in draws_of(project, version) if draw.replaced]
        self._unmapped: list[str] = []

    @cached_property
    def _key(self) -> bytes | None:
        """The one that the set was scrubbed with, if it is at hand."""
        path = self._project.key_file()
        key = load_key(path) if self._draws and (path.exists() or os.environ.get(KEY_VARIABLE)) else None
        return (
            key if key and any(draw.key_fingerprint == key_fingerprint(key) for draw in self._draws) else None
        )

    @cached_property
    def _scrubber(self) -> "Scrubber":
        from regress_pipeline.privacy.scrubber import Scrubber

        names = any("name" in draw.replaced for draw in self._draws)
        pii = self._project.config.pii.model_copy(update={"names": names})
        return Scrubber(self._key or b"unknown", pii, self._project.root)

    @property
    def fingerprint(self) -> list[str]:
        return [key_fingerprint(self._key)] if self._key else []

    def replaced(self, case: Case, replies: list[Reply]) -> list[Reply]:
        if not (self._draws and replies):
            return replies
        stand_ins = self._scrubber.stand_ins_of(case.as_json())
        texts = [
            {"output": r.output, "tool_calls": [call.as_json() for call in r.tool_calls]} for r in replies
        ]
        if self._key is None:
            self._unmapped += [case.id] * any(map(stand_ins.lack_in, texts))
            return replies
        mapped = (stand_ins.put_in(text, self._key) for text in texts)
        return [
            reply.with_output(new["output"]).with_calls([*map(ToolCall.model_validate, new["tool_calls"])])
            for reply, new in zip(replies, mapped, strict=True)
        ]

    def notes(self, file: str) -> list[str]:
        note = (
            f"{file} may hold original values where {plural(len(self._unmapped), 'case has', 'cases have')} "
            f"stand-ins, and a check on such a value cannot regress: {some(self._unmapped)}. "
            f"Set {KEY_VARIABLE} to the key that the set was drawn with, and they are mapped."
        )
        return [note] if self._unmapped else []


class RecordedSource(ReplySource):
    def __init__(
        self,
        path: Path,
        cases: Sequence[Case],
        column: int | str | None,
        root: Path,
        originals: Originals | None = None,
    ) -> None:
        self._originals = originals
        self._path, self._cases, self._column = path, cases, column
        self._folders = (path.parent, root)
        self._hash = file_hash(path, MAX_TEXT_BYTES)

    def _source(self, *part: object) -> str:
        return jsontext.digest([str(self._path.resolve()), *part])[:32]

    @cached_property
    def _recording(self) -> _Recording:
        read = self._read()
        if self._originals is None:
            return read
        replies = {case.id: self._originals.replaced(case, read.replies[case.id]) for case in self._cases}
        return replace(read, replies=replies)

    def _read(self) -> _Recording:
        rows = read_rows(self._path)
        if rows is None:
            return self._read_lines()
        rows = column_of(self._path, rows, self._column)
        held, source = rows_by_case(rows, self._cases, self._folders), self._source(rows[0].column)
        replies = {case: [row.reply(source) for row in own] for case, own in held.items()}
        return _Recording(replies, _unused(rows, held.values()), "row", "its variables")

    def _read_lines(self) -> _Recording:
        if self._column is not None:
            raise RegressError(
                f"{self._path}: holds no promptfoo results, so no `column`. Write it again or remove the key."
            )
        lines = [line for _, line in read_models(self._path, RecordedLine)]
        ids, source = {case.id for case in self._cases}, self._source()
        by_id = grouped((line.id, line) for line in lines)
        by_input = grouped((line.input, line) for line in lines if line.id not in ids)
        held = {}
        for case in self._cases:
            asked_alike = (
                by_input[case.input] if "input" in case.model_fields_set and not case.attached else []
            )
            held[case.id] = by_id[case.id] or [ln for ln in asked_alike if ln.route in (None, case.route)]
        replies = {case: [line.reply(source) for line in own] for case, own in held.items()}
        return _Recording(replies, _unused(lines, held.values()), "line", "its id or input")

    async def reply(self, case: Case, sample: int) -> Reply:
        recording = self._recording
        if sample >= self.samples_held(case):
            lacking = f"{recording.unit} with {recording.matched_by}"
            return Reply(error=f"missing reply: {self._path.name} has no {lacking}. Add one.")
        return recording.replies[case.id][sample]

    def samples_held(self, case: Case) -> int:
        return len(self._recording.replies[case.id])

    def fingerprint(self) -> object:
        return [
            self._source(self._column),
            self._hash,
            *(self._originals.fingerprint if self._originals else ()),
        ]

    def notes(self) -> list[str]:
        unused, unit = self._recording.unused, self._recording.unit
        outside = f"{self._path.name} has {plural(unused, unit)} {UNUSED}"
        return [outside] * bool(unused) + (self._originals.notes(self._path.name) if self._originals else [])


def _unused(lines: Sequence[object], held: Iterable[Sequence[object]]) -> int:
    return len(lines) - len({id(line) for own in held for line in own})
