"""Recorded replies hold the personal data that their cases were scrubbed of, so both sides would fail."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.manifest import draws_of
from regress_pipeline.errors import plural, some
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.privacy.key import KEY_VARIABLE, key_fingerprint, load_key

if TYPE_CHECKING:
    from regress_pipeline.privacy.scrubber import Scrubber


class Originals:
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
