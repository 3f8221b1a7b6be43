"""A case: one thing to ask, and what is expected back."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from regress_pipeline.config.routes import DEFAULT_ROUTE, RouteConfig, Tool
from regress_pipeline.config.section import Texts
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import NO_JSON, extract_json
from regress_pipeline.grouping import grouped
from regress_pipeline.model.conversation import Attachment, Name, RawMessage, Record, Text, ToolCall

UNMATCHED = "unmatched"
"""A case's key that lists which of its route's templates, `system` and `prompt`, its logged text did not fit.
"""

OUTDATED = "outdated"
"""A case's key with hashes of the prompts and tools that production had left behind when it was logged."""

HAS_TEXT = {"type": "regex", "value": r"\S", "name": "has-text"}
"""The check of an imported test that has no assertion. It lets the case run, and is no evidence."""


class Expect(Record):
    model_config = ConfigDict(extra="forbid", frozen=True)

    tools: list[ToolCall] | None = None
    """An empty list expects no tool; None has no opinion."""
    json_: Any = Field(default=None, alias="json")
    output: Text | None = None

    @property
    def json_value(self) -> Any:
        """`expect.json` as a value, also where it was written as the text of a reply."""
        if isinstance(self.json_, str) and (value := extract_json(self.json_)) is not NO_JSON:
            return value
        return self.json_


class LoggedTurn(Record):
    """One of the user's messages in a logged conversation, and all that production did and said to it."""

    model_config = ConfigDict(extra="forbid")

    input: Text
    tools: list[ToolCall] = Field(default_factory=list)
    output: Text = ""


class Case(Record):
    model_config = ConfigDict(extra="allow")

    id: Name = ""
    route: Name = DEFAULT_ROUTE
    input: Text = ""
    input_attachments: list[Attachment] = Field(default_factory=list)
    """The images and documents that come with the message."""
    vars: dict[str, Any] = Field(default_factory=dict)
    """For the route's prompt and for checks' values. A case needs these or an `input`."""
    prefix: str = ""
    suffix: str = ""
    """With `prefix`, text around the message once the prompt is filled in."""
    provider_output: Text | None = None
    """Stands for both models' reply, so that neither is asked."""
    history: list[RawMessage] = Field(default_factory=list)
    logged_turns: list[LoggedTurn] = Field(default_factory=list)
    """Given where the case is a whole conversation, which starts at `input` and has no `expect`.

    The key `conversation` is another thing: the id that a log gave the conversation of a single turn.
    """
    system: str | None = None
    tools: list[Tool] | None = None
    """With `system`, what the request held in production. The route's own settings win."""
    tags: Texts = Field(default_factory=list)
    checks: list[dict[str, Any]] = Field(default_factory=list)
    expect: Expect = Expect()
    expected_output: Text | None = None
    """Stands for `expect.output`, and is compared with `equals` unless another check uses it."""

    @model_validator(mode="after")
    def _fill_in(self) -> Self:
        if self.expected_output is not None and self.expect.output not in (None, self.expected_output):
            raise ValueError("has both `expected_output` and a different `expect.output`. Keep one.")
        if "input" not in self.model_fields_set and not self.vars:
            raise ValueError("has no `input`. Add one, or name its column in the dataset's `columns`.")
        if not self.id:
            # From what is asked, not from the line's place, so that it survives reordering and new checks.
            history = [message.as_json() for message in self.history]
            named = sorted({name.casefold(): value for name, value in sorted(self.vars.items())}.items())
            self.id = "case-" + jsontext.digest([self.route, history, self.input, named, *self.attached])[:12]
        return self

    @property
    def attached(self) -> list[str]:
        """What tells it from a case with the same text. Every key that is made from a case takes these in."""
        return [attachment.url for attachment in self.input_attachments]

    @property
    def variables(self) -> dict[str, Any]:
        """Its `vars`, its other keys, its input and its expected output."""
        own = {"input": self.input} if "input" in self.model_fields_set else {}
        if self.expected_text is not None:
            own |= dict.fromkeys(("expected", "expected_output"), self.expected_text)
        return own | (self.model_extra or {}) | self.vars

    def offered(self, route: RouteConfig) -> list[Tool]:
        """The tools that a model is given."""
        return self.with_tools(route.tools)

    def with_tools(self, configured: list[Tool] | None) -> list[Tool]:
        return (self.tools if configured is None or self.outdates(configured) else configured) or []

    def outdates(self, wording: str | list[Tool]) -> bool:
        """If so, the case keeps what was logged with it."""
        outdated = (self.model_extra or {}).get(OUTDATED)
        return isinstance(outdated, list) and wording_hash(wording) in outdated

    def invented_tools(self, offered: Sequence[Tool] | None = None) -> list[str]:
        """Those that production called though its own request lacked them, which makes its answer wrong.

        Only a logged turn shows that: it has its request's tools and its output. A tool that is `offered`
        now is one that the user vouches for.
        """
        if not self.tools or self.expect.output is None:
            return []
        known = {tool.name for tool in (*self.tools, *(offered or ()))}
        return sorted({call.name for call in self.expect.tools or []} - known)

    def lacking_tools(self, offered: Sequence[Tool]) -> list[str]:
        """Those that it rightly expects, and that a model could not call."""
        expected = {call.name for call in self.expect.tools or []}
        return sorted(expected - {tool.name for tool in offered} - set(self.invented_tools()))

    def tool_choice(self, number: int) -> Any:
        """What production's request had in that round of its tool loop, in the words of Chat Completions."""
        logged = (self.model_extra or {}).get("tool_choice")
        return logged[number] if isinstance(logged, list) and number < len(logged) else None

    @property
    def logged_calls(self) -> list[ToolCall]:
        """Production's calls. Those of a whole conversation have their rounds numbered through."""
        calls, first = list(self.expect.tools or []), 0
        for turn in self.logged_turns:
            calls += [call.model_copy(update={"round": first + (call.round or 0)}) for call in turn.tools]
            first += 1 + max((1 + (call.round or 0) for call in turn.tools), default=0)
        return calls

    @property
    def stops_at_the_call(self) -> bool:
        """Whether production's record has calls and no result, so that those calls are the answer."""
        calls = self.expect.tools
        return bool(calls) and not any(call.has_result for call in calls or [])

    @property
    def question(self) -> str:
        """What was asked, for people and judges to read."""
        return self.input or "\n".join(f"{name}: {jsontext.as_text(v)}" for name, v in self.vars.items())

    @property
    def expected_text(self) -> str | None:
        return self.expect.output if self.expected_output is None else self.expected_output


def by_route(cases: Iterable[Case]) -> dict[str, list[Case]]:
    return dict(sorted(grouped((case.route, case) for case in cases).items()))


def wording_hash(wording: str | list[Tool]) -> str:
    """Cases hold these, so the way they are made cannot change."""
    if isinstance(wording, str):
        return jsontext.digest(wording.split())[:12]
    return jsontext.digest([tool.model_dump(exclude_none=True) for tool in wording])[:12]
