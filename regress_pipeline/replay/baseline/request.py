"""What the baseline of record was asked on one route, apart from whatever regress.yaml says later."""

from dataclasses import fields
from typing import Any, Self

from pydantic import BaseModel, Field

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.project import Project
from regress_pipeline.config.routes import Tool
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline.replay.providers.endpoint import without_credentials
from regress_pipeline.replay.target import Target
from regress_pipeline.storage.files import file_hash

_ENDPOINT = {"provider", "api", "base_url", "headers", "function", "path", "column"}


class SavedRequest(BaseModel):
    name: str
    entry: ModelConfig
    model: str
    params: dict[str, Any] = Field(default_factory=dict)
    system: str | None = None
    prompt: str | None = None
    tools: list[Tool] | None = None
    response_schema: dict[str, Any] | None = None
    files: str | None = None
    """A hash of a `python` model's code, or of a `recorded` one's file."""

    @classmethod
    def of(cls, project: Project, target: Target) -> Self:
        entry, files = target.entry, None
        if entry.path is not None:
            files = file_hash(project.resolve(entry.path))[:16]
        elif entry.function is not None:
            files = jsontext.digest(api_of(project.root, entry).identity)[:16]
        saved = without_credentials(entry).model_copy(update={"routes": {}, "params": {}, "model": None})
        return cls(
            **{field.name: getattr(target, field.name) for field in fields(target)} | {"entry": saved},
            files=files,
        )

    @property
    def is_live(self) -> bool:
        return self.entry.provider != "recorded"

    @property
    def is_served_tools(self) -> bool:
        """Its tool calls are answered from the case."""
        return self.is_live and self.entry.function is None

    def same_as(self, other: Self) -> bool:
        """Whatever its name, concurrency or price."""
        ours, theirs = ([_endpoint(r.entry), r.model_dump(exclude={"name", "entry"})] for r in (self, other))
        return ours == theirs

    def target(self, project: Project) -> Target:
        """With today's credentials and limits, where the entry still names the same endpoint."""
        today = project.config.models.get(self.name)
        same = today is not None and _endpoint(without_credentials(today)) == _endpoint(self.entry)
        if today is None or not same:
            return self.as_target(self.entry)
        own_price = today.price if (today.model or self.name) == self.model else self.entry.price
        return self.as_target(today.model_copy(update={"price": own_price}))

    def question(self, case: Case) -> str:
        """A hash of what a case asks, and not of what it expects. Records hold it, so it can never change."""
        asked: list[object] = [case.input, case.vars]
        if self.is_live:
            request = self.as_target(self.entry).request(case)
            tools = [tool.model_dump(exclude_none=True) for tool in request.tools]
            asked = [request.message, request.system, tools]
        return jsontext.digest([case.route, [message.as_json() for message in case.history], asked])[:12]

    def results(self, case: Case) -> dict[str, list[str]]:
        """A tool's result is part of what the model reads, though it stands under `expect`."""
        results: dict[str, list[str]] = {}
        calls = (case.expect.tools or []) if self.is_served_tools else []
        for call in sorted(calls, key=lambda call: call.round or 0):
            result = jsontext.digest([call.has_result, call.result])[:8]
            results.setdefault(jsontext.digest([call.name, call.args])[:8], []).append(result)
        return results

    def as_target(self, entry: ModelConfig) -> Target:
        wording = (self.system, self.prompt, self.tools, self.response_schema)
        return Target(self.name, entry, self.model, self.params, *wording)


def _endpoint(entry: ModelConfig) -> dict[str, Any]:
    return entry.model_dump(include=_ENDPOINT)
