"""Messages in any vendor's shape, read into one. Gateways and tracers pass every shape through."""

from dataclasses import dataclass, field
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats.values import Json, first, listed, mapping, name
from regress_pipeline.logs.rejects import UnusableError

_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    **{"developer": "system", "human": "user", "ai": "assistant", "model": "assistant", "function": "tool"},
}
_TEXTS = ("text", "input_text", "output_text", "refusal")
_CALLS = ("tool_use", "tool_call", "tool-call", "function_call", "custom_tool_call")
_RESULTS = (
    *("tool_result", "tool-result", "tool_call_response"),
    *("function_call_output", "custom_tool_call_output"),
)
_MEDIA = (
    *("image", "image_url", "input_image", "audio", "input_audio", "video"),
    *("file", "input_file", "document", "blob", "uri", "binary"),
)
_UNTYPED_MEDIA = ("inline_data", "inlineData", "file_data", "fileData")
_UNSAID = ("reasoning", "thinking", "redacted_thinking", "item_reference", "compaction", "mcp_list_tools")
_HOSTED = ("_call", "_tool_use", "_tool_result")
"""The endings of the types of a provider's own tools, such as web search, which the app never runs."""


@dataclass
class Use:
    id: str | None
    name: str
    arguments: Any


@dataclass
class Said:
    role: str
    text: str = ""
    uses: list[Use] = field(default_factory=list)
    answers: str | None = None
    """For a tool's result, the id of its call."""
    tool: str | None = None
    media: bool = False

    def as_chat(self) -> Json:
        message: Json = {"role": self.role, "content": self.text or (None if self.uses else "")}
        if self.uses:
            message["tool_calls"] = [
                {
                    "id": use.id,
                    "type": "function",
                    "function": {"name": use.name, "arguments": jsontext.as_text(use.arguments or {})},
                }
                for use in self.uses
            ]
        if self.role == "tool":
            message["tool_call_id"] = self.answers
        return message


def is_message(item: Any) -> bool:
    return isinstance(item, dict) and ("role" in item or _kind(item) in (*_CALLS, *_RESULTS, *_UNSAID))


def read_messages(items: list[Any], role: str = "user") -> list[Said]:
    """`role` is for the items that name none. Calls that were made together end up in one message."""
    conversation: list[Said] = []
    called: set[str] = set()
    for item in items:
        if isinstance(item, dict) and item.get("role") in called - _ROLES.keys():
            item = item | {"role": "tool", "name": item["role"]}  # LangChain gives a result its tool's name.
        for said in _message(item, role):
            called.update(use.name for use in said.uses)
            last = conversation[-1] if conversation else None
            if last and last.role == said.role == "assistant" and (last.uses or said.uses):
                last.text += said.text
                last.uses += said.uses
            else:
                conversation.append(said)
    return conversation


def text_of(content: Any) -> str:
    return "\n\n".join(said.text for said in _content("system", content))


def _message(item: Any, default_role: str) -> list[Said]:
    if not isinstance(item, dict):
        return _content(default_role, item)
    if not item.get("role") and _kind(item) not in (None, "message", *_ROLES):
        return _content(default_role, [item])
    role = _ROLES.get(str(item.get("role") or item.get("type") or default_role).lower())
    if role is None:
        raise UnusableError("a message has an unknown role")
    content = first(item, "parts", "content", "refusal")
    if role == "tool" and not any(_kind(part) in _RESULTS for part in _parts(content)):
        return [_result(item, content)]
    said = _content("user" if role == "tool" else role, content)
    calls = listed(item.get("tool_calls") or first(item, "function_call", "additional_kwargs.tool_calls"))
    known = {use.id for message in said for use in message.uses if use.id}
    if uses := [use for use in map(_use, calls) if use.id not in known]:
        said.append(Said("assistant", uses=uses))
    return said


def _kind(part: Any) -> str | None:
    """Gemini's parts have no `type`, nor do the calls in the Vercel AI SDK's replies."""
    if not isinstance(part, dict):
        return None
    if isinstance(part.get("type"), str):
        return str(part["type"])
    if part.get("thought") is True:
        return "reasoning"
    if "role" in part:
        return None
    if part.get("function_call") or part.get("functionCall") or part.get("toolName"):
        return "tool_call"
    if part.get("function_response") or part.get("functionResponse"):
        return "tool_result"
    if any(part.get(key) for key in _UNTYPED_MEDIA):
        return "blob"
    keys = {key for key, value in part.items() if value is not None}
    return "text" if keys - {"thought", "thought_signature", "thoughtSignature"} == {"text"} else None


def _parts(content: Any) -> list[Any]:
    """JSON that is not made of known parts, such as a structured reply, is its own text."""
    items = content if isinstance(content, list) else [] if content is None else [content]
    kinds = [_kind(item) or "" for item in items]
    known = (*_TEXTS, *_CALLS, *_RESULTS, *_MEDIA, *_UNSAID)
    if all(isinstance(item, str) for item in items) or any(k in known or k.endswith(_HOSTED) for k in kinds):
        return items
    return [jsontext.as_text(content)]


def _content(role: str, content: Any) -> list[Said]:
    results: list[Said] = []
    texts: list[str] = []
    said = Said(role)
    for part in _parts(content):
        kind = _kind(part)
        if isinstance(part, str):
            texts.append(part)
        elif kind in _TEXTS:
            texts.append(jsontext.as_text(first(part, "text", "content", "refusal")))
        elif kind in _CALLS:
            said.role = "assistant"
            said.uses.append(_use(part))
        elif kind in _RESULTS:
            body = first(part, "function_response", "functionResponse") or part
            results.append(_result(body, first(body, "content", "output", "response", "result")))
        elif kind in _MEDIA:
            said.media = True
    # A reply is split mid-sentence around citations, whereas a prompt's parts are paragraphs.
    said.text = ("" if said.role == "assistant" else "\n\n").join(filter(None, texts))
    return [*results, said] if said.text or said.uses or said.media else results


def _use(call: Any) -> Use:
    call = mapping(call)
    body = mapping(first(call, "function", "custom", "function_call", "functionCall")) or call
    tool = name(body, "name", "toolName")
    if tool is None:
        raise UnusableError("a tool call has no name")
    arguments = first(body, "arguments", "input", "args")
    return Use(name(call, "call_id", "toolCallId", "id") or name(body, "id"), tool, arguments)


def _result(logged: Json, content: Any) -> Said:
    keys = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "additional_kwargs.tool_call_id", "id")
    result = Said("tool", answers=name(logged, *keys), tool=name(logged, "name", "toolName"))
    if isinstance(content, list) and content and all(_is_block(part) for part in content):
        blocks = _content("tool", content)
        result.text, result.media = "".join(b.text for b in blocks), any(b.media for b in blocks)
    else:
        result.text = jsontext.as_text(content)
    return result


def _is_block(part: Any) -> bool:
    """A tool's own JSON may have `type` keys too, such as a listing of files."""
    if _kind(part) in _TEXTS:
        return "type" in part and first(part, "text", "content") is not None
    return _kind(part) in _MEDIA and first(part, "source", "image_url", "file_data", "data") is not None
