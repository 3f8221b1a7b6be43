"""A case's history, made fit to send to any API."""

from collections.abc import Callable, Sequence
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats.messages import read_history
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.model.conversation import (
    Attachment,
    Content,
    Message,
    Part,
    ToolCall,
    ToolResult,
    placed,
)
from regress_pipeline.replay.api import CallFailed, Request


def conversation(request: Request) -> list[Message]:
    """The history and the user's message. The route's system prompt is left for each API to place.

    A message with tool calls is followed by one of the role `tool`, with their results in the same order.
    """
    try:
        logged = read_history(request.history)
    except UnusableError as cause:
        raise CallFailed(f"The history can't be replayed: {cause}.") from None
    pairing = _Pairing()
    for message in logged:
        pairing.add(message)
    if pairing.waiting:
        raise untranslatable("a tool call with no result")
    messages = []
    for message in pairing.messages:
        if message != Message("system", [request.system or ""]):
            messages.append(message)
        if calls := message.calls:
            messages.append(Message("tool", [pairing.results[call.id] for call in calls]))
    return [*messages, Message("user", [*map(_sendable, placed(request.message, request.attachments))])]


class _Pairing:
    """Gives each call its result, and an id of our own that every API takes and no log can change."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.results: dict[str, ToolResult] = {}
        self.waiting: dict[str, ToolCall] = {}
        """The calls that have no result yet, as they were logged."""

    def add(self, message: Message) -> None:
        for before, part in zip([None, *message.parts], message.parts, strict=False):
            joined = before is not None and not isinstance(before, ToolResult)
            if isinstance(part, ToolResult):
                self._answer(part)
            elif isinstance(part, ToolCall):
                self._append("assistant", self._renamed(part), joined)
            else:
                self._append(message.role, _sendable(part), joined)

    def _append(self, role: str, part: Part, joined: bool) -> None:
        """Calls made together may be logged apart, but nothing may stand between them and their results."""
        last = self.messages[-1] if self.messages else Message("")
        if last.role == role and (joined or (last.calls and all(c.id in self.waiting for c in last.calls))):
            last.parts.append(part)
        else:
            self.messages.append(Message(role, [part]))

    def _renamed(self, call: ToolCall) -> ToolCall:
        key = f"call{len(self.results) + len(self.waiting) + 1:05}"
        if call.has_result:
            self.results[key] = ToolResult(key, call.name, [result_text(call.result)])
        else:
            self.waiting[key] = call
        return call.model_copy(update={"id": key})

    def _answer(self, result: ToolResult) -> None:
        calls, logged_id = self.waiting.items(), result.call_id
        keys = [key for key, call in calls if logged_id and call.id == logged_id]
        keys += [
            key for key, call in calls if result.tool in (None, call.name) and not (logged_id and call.id)
        ]
        if not keys:
            raise untranslatable("a tool result with no call")
        content = [_sendable(part) for part in result.content]
        self.results[keys[0]] = ToolResult(keys[0], self.waiting.pop(keys[0]).name, content, result.failed)


def _sendable(part: Content) -> Content:
    if isinstance(part, Attachment) and not part.url:
        raise untranslatable(f"content of type {label(part.kind)} that we can't translate")
    return part


def untranslatable(what: str) -> CallFailed:
    return CallFailed(f"The history can't be replayed on this API: it has {what}.")


def label(name: Any) -> str:
    """A type or a reason, for a message. Anything longer than a name could be log content."""
    return f"`{name}`" if isinstance(name, str) and name.isidentifier() and len(name) <= 40 else "unknown"


def result_text(result: Any) -> str:
    return result if isinstance(result, str) else jsontext.dumps(result)


def rendered(content: Sequence[Content], block: Callable[[Content], Any]) -> Any:
    """Every API takes one text as it is, and anything else as a list of its own blocks."""
    return content[0] if len(content) == 1 and isinstance(content[0], str) else list(map(block, content))


def only_text(content: Sequence[Content], place: str) -> list[str]:
    texts = [part for part in content if isinstance(part, str)]
    if len(texts) < len(content):
        raise untranslatable(f"an image or a file in {place}")
    return texts
