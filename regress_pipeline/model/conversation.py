"""Messages and tool calls, as logs, cases and replies share them."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Struct
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from regress_pipeline.formats import jsontext
from regress_pipeline.storage.attachments import LINK, MEDIA_TYPES, kind_of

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
    value = jsontext.loads_or(args or "{}", None) if isinstance(args, str) else None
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


class Attachment(Record):
    """Content that is not text, such as an image or a document."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: str
    """`image` or `document`. One that cannot be sent has its type in the vendor's words, and no `url`."""
    url: str = ""
    """A reference to a stored file, a link, or a `data:` URL."""
    detail: str | None = None
    filename: str = "document.pdf"
    after: int | None = Field(default=None, ge=0)
    """How many paragraphs of its message come before it, unless all do. Scrubbing changes no such count."""

    @property
    def is_image(self) -> bool:
        return self.kind == "image"

    @property
    def inline(self) -> bool:
        """Whether its bytes are sent, and not a link."""
        return self.url.startswith("data:") or kind_of(self.url) in MEDIA_TYPES

    def stored_as(self, reference: str) -> "Attachment":
        """Without its file's name, which may be a person's."""
        kinds = {LINK: self.kind, "pdf": "document"}
        kept = self.model_dump(include={"detail", "after"}, exclude_none=True)
        return Attachment(kind=kinds.get(kind_of(reference) or "", "image"), url=reference, **kept)

    def as_chat(self) -> dict[str, Any]:
        """As a block in OpenAI's shape, which is that of a history."""
        if not self.url:
            return {"type": self.kind, "source": {self.kind: True}}
        if self.is_image:
            detail = {"detail": self.detail} if self.detail else {}
            return {"type": "image_url", "image_url": {"url": self.url, **detail}}
        place = {"filename": self.filename, "file_data": self.url} if self.inline else {"file_url": self.url}
        return {"type": "file", "file": place}


Content = str | Attachment


def placed(text: str, attachments: Sequence[Attachment]) -> list[Content]:
    """A message's text with its attachments, each where it stood."""
    if not attachments:
        return [text]
    paragraphs, content, done = text.split("\n\n"), list[Content](), 0
    for attachment in attachments:
        until = max(done, len(paragraphs) if attachment.after is None else attachment.after)
        content += ["\n\n".join(paragraphs[done:until]), attachment]
        done = until
    return [
        part
        for part in (*content, "\n\n".join(paragraphs[done:]))
        if not isinstance(part, str) or part.strip()
    ]


def chat_content(content: Sequence[Content]) -> str | list[dict[str, Any]]:
    if len(content) == 1 and isinstance(content[0], str):
        return content[0]
    return [{"type": "text", "text": part} if isinstance(part, str) else part.as_chat() for part in content]


class ToolResult(Struct, frozen=True):
    call_id: str | None
    tool: str | None
    content: list[Content]
    failed: bool = False


Part = Content | ToolCall | ToolResult


class Message(Struct):
    """A message in no vendor's shape. Its role is system, user, assistant or tool."""

    role: str
    parts: list[Part] = []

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
    def attachments(self) -> list[Attachment]:
        """Those of its tool results too, each with its place in `text`."""
        parts = [each for p in self.parts for each in (p.content if isinstance(p, ToolResult) else [p])]
        if all(type(part) is not Attachment for part in parts):
            return []
        sizes = [part.count("\n\n") + 1 if part and isinstance(part, str) else 0 for part in parts]
        return [
            part.model_copy(update={"after": sum(sizes[:place])}) if any(sizes[place:]) else part
            for place, part in enumerate(parts)
            if isinstance(part, Attachment)
        ]

    @property
    def text(self) -> str:
        """All of its text, that of its tool results too."""
        parts = [Message("tool", [*p.content]).text if isinstance(p, ToolResult) else p for p in self.parts]
        # A reply is split mid-sentence around citations, whereas a prompt's parts are paragraphs.
        gap = "" if self.role == "assistant" else "\n\n"
        return gap.join([part for part in parts if isinstance(part, str) and part])
