"""Messages and tool calls, as logs, cases and replies share them."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from regress_pipeline.formats import jsontext

Text = Annotated[str, BeforeValidator(jsontext.as_text)]
"""Text, or any other JSON value as its JSON text."""

Name = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


class Record(BaseModel):
    """A line of a user's file. Other keys are allowed, and a null counts as absent unless null is a value."""

    model_config = ConfigDict(
        defer_build=True, extra="ignore", hide_input_in_errors=True, serialize_by_alias=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            return {k: v for k, v in data.items() if v is not None or k in ("output", "result", "content")}
        return data

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


def _decoded(args: Any) -> Any:
    if not isinstance(args, str):
        return args
    try:
        value = jsontext.loads(args or "{}")
    except jsontext.JsonError:
        return args
    return value if isinstance(value, dict) else args


ResultSource = Literal["function", "turn", "conversation", "other-case", "stand-in"]
"""The user's `tool_function`, production's turn, the conversation so far, another case, or a model."""

_ERROR = re.compile(r"\W*(error|exception|failed|failure|traceback)\b", re.IGNORECASE)


class ToolCall(Record):
    name: Name
    args: Annotated[Any, BeforeValidator(_decoded)] = Field(default_factory=dict)
    """An object. Arguments that are not one are kept as they came, and count against the model."""
    result: Any = None
    result_from: ResultSource | None = None
    """Where the tool loop got the result."""
    round: int | None = None
    id: Any = Field(default=None, exclude=True)
    """What a result refers to it by, within one conversation. It is never stored."""

    @model_validator(mode="before")
    @classmethod
    def _args_are_named_args(cls, data: Any) -> Any:
        """Ignoring these as other keys would compare no arguments with no arguments, and pass."""
        if isinstance(data, dict) and "args" not in data:
            for key in ("arguments", "input", "parameters"):
                if key in data:
                    return {**data, "args": data[key]}
        return data

    @property
    def has_args(self) -> bool:
        """An expected call without them leaves them free."""
        return "args" in self.model_fields_set

    @property
    def has_result(self) -> bool:
        return "result" in self.model_fields_set

    @property
    def has_failed(self) -> bool:
        """Whether its result reads as an error."""
        result = _decoded(self.result)
        if isinstance(result, dict):
            is_not_ok = any(result.get(key) is False for key in ("ok", "success"))
            return bool(result.get("error")) or is_not_ok or result.get("status") in ("error", "failed")
        return isinstance(result, str) and _ERROR.match(result) is not None

    @property
    def bare(self) -> "ToolCall":
        """The call as the model made it, without a result."""
        return (
            ToolCall(**self.model_dump(exclude_unset=True, exclude={"result", "result_from"}))
            if self.has_result
            else self
        )

    def as_chat(self, arguments: str) -> dict[str, Any]:
        """In the shape of OpenAI's chat messages, given its arguments as text."""
        return {"id": self.id, "type": "function", "function": {"name": self.name, "arguments": arguments}}


class RawMessage(Record):
    """An earlier message as a log or a case has it, in any vendor's shape. All of its keys are kept."""

    model_config = ConfigDict(extra="allow")

    role: Name
    content: Any = None


@dataclass(frozen=True)
class Attachment:
    """Content that is not text, such as an image or a document."""

    kind: str
    """Its type, in the vendor's words."""
    url: str = ""
    """Where it is, which may be a `data:` URL. Without one, it cannot be sent again."""
    detail: str | None = None
    filename: str = "document.pdf"

    @property
    def is_image(self) -> bool:
        return "image" in self.kind

    @property
    def inline(self) -> bool:
        return self.url.startswith("data:")


Content = str | Attachment


@dataclass(frozen=True)
class ToolResult:
    call_id: str | None
    tool: str | None
    content: list[Content]
    failed: bool = False


Part = Content | ToolCall | ToolResult


@dataclass
class Message:
    """A message in no vendor's shape. Its role is system, user, assistant or tool."""

    role: str
    parts: list[Part] = field(default_factory=list)

    @property
    def content(self) -> list[Content]:
        return [part for part in self.parts if isinstance(part, Content)]

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if type(part) is ToolCall]

    @property
    def results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]

    @property
    def text(self) -> str:
        """All of its text, that of its tool results too."""
        parts = [Message("tool", [*p.content]).text if isinstance(p, ToolResult) else p for p in self.parts]
        # A reply is split mid-sentence around citations, whereas a prompt's parts are paragraphs.
        gap = "" if self.role == "assistant" else "\n\n"
        return gap.join([part for part in parts if isinstance(part, str) and part])
