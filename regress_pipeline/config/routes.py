"""The `routes` section: what each part of the app asks, and how its replies are checked."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from regress_pipeline.config.policy import RouteGate
from regress_pipeline.config.section import Section, Texts

DEFAULT_ROUTE = "default"


class Tool(Section):
    name: str
    description: str | None = None
    parameters: dict[str, Any] = Field(default_factory=lambda: {"type": "object", "properties": {}})
    strict: bool | None = None


class Prompts(Section):
    system: str | None = None
    """The system prompt. `{{name}}` takes a case's variable, and `{{logged_system}}` its own prompt."""
    system_file: str | None = None
    """A file that holds it."""
    prompt: str | None = None
    """A template for the message, such as `Ticket: {{input}}`. Default: the case's `input`."""

    @model_validator(mode="after")
    def _one_system_prompt(self) -> Self:
        if self.system is not None and self.system_file is not None:
            raise ValueError("has both `system` and `system_file`. Keep one.")
        return self


class RouteConfig(Prompts):
    tools: list[Tool] | None = None
    """The tools on offer."""
    read_only: Texts = Field(default_factory=list)
    """The look-ups: tools that change nothing. Every other tool is a write. No model is told of this."""
    tool_function: str | None = None
    """`module:function` of `name` and `args`, which gives a tool's result, or None to leave that to us."""
    response_schema: dict[str, Any] | None = None
    """A JSON Schema that the vendor should hold the reply to."""
    parser: str | None = None
    """`module:function`, which cleans a reply's text for every check but `is-json`."""
    checks: list[dict[str, Any]] = Field(default_factory=list)
    """Its [checks](checks.md). Each type has its own keys."""
    referee: str | Literal[False] | None = None
    """Takes the place of the project's. `false` leaves the route without one."""
    gate: RouteGate = RouteGate()
    """Its own policy."""
