"""What a model is asked on one route, once the route's settings and the model's overrides are merged."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.project import Project
from regress_pipeline.config.routes import Prompts, Tool
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import UNMATCHED, Case
from regress_pipeline.model.templates import LOGGED_SYSTEM, is_template, names_in, render
from regress_pipeline.replay.api import Adaptation, Request
from regress_pipeline.replay.providers.catalog import type_of
from regress_pipeline.storage.files import read_text

_WHO = {"provider", "base_url", "url", "body", "function", "region", "project"}
_WORDING = ("prompt", "tools", "response_schema")


class Target(BaseModel, frozen=True, defer_build=True):
    name: str
    """The entry that answers: the model's own, unless it pins another on this route."""
    entry: ModelConfig
    model: str
    params: dict[str, Any] = Field(default_factory=dict)
    system: str | None = None
    prompt: str | None = None
    tools: list[Tool] | None = None
    response_schema: dict[str, Any] | None = None
    adaptations: list[Adaptation] = Field(default_factory=list, exclude=True)
    """Those that `entry` and `params` have had."""

    @property
    def added_params(self) -> dict[str, Any]:
        """Those that the provider requires and the entry lacks."""
        return {k: v for k, v in type_of(self.entry).required_params.items() if k not in self.params}

    @cached_property
    def sent_params(self) -> dict[str, Any]:
        return dict(sorted((self.params | self.added_params).items()))

    @property
    def wording(self) -> list[object]:
        return [self.system and _with_lf(self.system), self.prompt, self.tools, self.response_schema]

    def asks_as(self, other: "Target") -> bool:
        """Whether the two are one live model with one prompt."""
        ours, theirs = ([t.model, t.wording, t.entry.model_dump(include=_WHO)] for t in (self, other))
        return self.entry.is_live and ours == theirs

    def departs_from_the_logs(self, cases: Sequence[Case], *, drawn: bool) -> bool:
        """Whether a part of its prompt is not what any of the cases that logged that part was sent.

        A case's `input` is the message that was sent only if the case was `drawn` from logs.
        """
        parts = (
            (self.system, (_same(self._system(case), case.system) for case in cases if case.system)),
            (drawn and self.prompt, (_same(self.message(case), case.input) for case in cases if case.input)),
            (self.tools, (self._offers(case) for case in cases if case.tools)),
        )
        return any(own and set(same) == {False} for own, same in parts)

    def _offers(self, case: Case) -> bool:
        """Its logged tools, unchanged. Others may be there too, as later cases call for them."""
        return all(tool in case.with_tools(self.tools) for tool in case.tools or [])

    def request(self, case: Case) -> Request:
        return Request(
            model=self.model,
            message=self.message(case),
            attachments=case.input_attachments,
            route=case.route,
            system=self._system(case),
            variables=case.variables,
            history=case.history,
            tools=case.with_tools(self.tools),
            response_schema=self.response_schema,
            params=self.sent_params,
            tool_choice=case.tool_choice(0),
        )

    def _system(self, case: Case) -> str | None:
        """Braces that name none of the case's variables are text."""
        if self.system is None or _keeps_its_own(case, "system", self.system):
            return case.system
        if "{" not in self.system:
            return self.system
        variables = {LOGGED_SYSTEM: case.system or ""} | case.variables
        if names_in(self.system).isdisjoint(map(str.casefold, variables)):
            return self.system
        try:
            return render(self.system, variables)
        except RegressError as error:
            raise RegressError(f"Case {case.id}, on route {case.route!r}: in `system`, {error}") from None

    def message(self, case: Case) -> str:
        where = f"Case {case.id}, on route {case.route!r}"
        if self.prompt is None or _keeps_its_own(case, "prompt", self.prompt):
            if "input" not in case.variables:
                raise RegressError(f"{where}, has no `input`. Give the route a `prompt` for its variables.")
            return case.prefix + jsontext.as_text(case.variables["input"]) + case.suffix
        if case.input and not case.vars and not is_template(self.prompt):
            raise RegressError(
                f"{where}: the `prompt` lacks {{{{input}}}}, so every case would ask the same. Add it."
            )
        try:
            return case.prefix + render(self.prompt, case.variables) + case.suffix
        except RegressError as error:
            raise RegressError(f"{where}: in the `prompt`, {error}") from None


def _same(sent: str | None, logged: str) -> bool:
    return (sent or "").split() == logged.split()


def _keeps_its_own(case: Case, key: str, template: str) -> bool:
    """It was logged after that prompt's time, or did not fit the template and so lacks its variables."""
    if case.outdates(template):
        return True
    if key not in (case.model_extra or {}).get(UNMATCHED, ()):
        return False
    return bool(names_in(template) - {LOGGED_SYSTEM, *map(str.casefold, case.variables)})


def resolve(project: Project, name: str, route: str, pinned_by: tuple[str, ...] = ()) -> Target:
    entry, settings = project.config.models[name], project.config.route(route)
    override = entry.routes.get(route)
    if override and override.model in project.config.models and override.model != name:
        if override.model in pinned_by:
            raise RegressError(
                f"Models {name} and {override.model} pin each other on route {route!r}. Pin one."
            )
        target = resolve(project, override.model, route, (*pinned_by, name))
    else:
        model = (override and override.model) or entry.model or name
        wording = {key: getattr(settings, key) for key in _WORDING}
        system = _system(project, settings)
        target = Target(name=name, entry=entry, model=model, params=entry.params, system=system, **wording)
    if override is None:
        return target
    system = _system(project, override)
    wording = {key: getattr(override, key) for key in _WORDING}
    if not target.entry.is_live and (override.params or any(wording.values()) or system):
        raise RegressError(
            f"models.{name}.routes.{route}: {target.entry.provider} replies take no prompt or params. "
            "Remove them."
        )
    entry = target.entry.model_copy(update={"api": override.api}) if override.api else target.entry
    changed = {"entry": entry, "params": target.params | override.params, "system": system} | wording
    return target.model_copy(update={key: value for key, value in changed.items() if value is not None})


def _system(project: Project, prompts: Prompts) -> str | None:
    """A file's line ends depend on how git checked it out, so they are no part of the prompt."""
    return (
        _with_lf(read_text(project.resolve(prompts.system_file))) if prompts.system_file else prompts.system
    )


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")
