"""Messages in any vendor's shape, read into ours. Gateways and tracers pass every shape through.

Logs are read leniently, as nobody can mend them. A case's history is read strictly, as it goes back to a
model: only the shapes of the APIs that we speak are known there, and any other JSON is its own text.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from pydantic import ValidationError

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats.values import Json, decoded, first, listed, mapping, name
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.model import attachments
from regress_pipeline.model.conversation import (
    Attachment,
    Content,
    Message,
    Part,
    RawMessage,
    ToolCall,
    ToolResult,
)

_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    **{"developer": "system", "human": "user", "ai": "assistant", "model": "assistant", "function": "tool"},
}
_API_TEXTS = ("text", "input_text", "output_text")
_API_CALLS = ("tool_use", "function_call")
_API_RESULTS = ("tool_result", "function_call_output")
_API_MEDIA = ("image", "image_url", "input_image", "document", "input_file")
_TEXTS = (*_API_TEXTS, "refusal")
_CALLS = (*_API_CALLS, "tool_call", "tool-call", "custom_tool_call")
_RESULTS = (*_API_RESULTS, "tool-result", "tool_call_response", "custom_tool_call_output")
_TEXT_HOLDERS = ("text", "content", "value", "refusal", "guardContent.text.text")
_CALL_HOLDERS = ("function", "custom", "function_call", "functionCall", "toolUse", "value")
_RESULT_HOLDERS = ("function_response", "functionResponse", "toolResult")
_REASONING = ("reasoning", "thinking", "redacted_thinking")
"""Signed for one model and one conversation, so no replay can use it."""
_UNSAID = (*_REASONING, "item_reference", "compaction", "mcp_list_tools")
_HOSTED = ("_call", "_tool_use", "_tool_result")
"""The endings of the types of a provider's own tools, such as web search, which the app never runs."""
_KNOWN = {*_TEXTS, *_CALLS, *_RESULTS, *attachments.TYPES, *_UNSAID}
_OTHER_CONTENT = ("parts", "text", "message", "output", "action", "arguments")


def is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    return "role" in item or _kind(item) in (*_CALLS, *_RESULTS, *_UNSAID) or _of_langchain(item) is not None


def _of_langchain(item: Json) -> Json | None:
    """One of LangChain's messages, in either of the ways in which it saves them."""
    if "lc" in item and isinstance(item.get("kwargs"), dict):
        kind = str(listed(item.get("id"))[-1:]).strip("[']").lower().partition("message")[0]
        return {"role": kind} | item["kwargs"] if kind in _ROLES or "role" in item["kwargs"] else None
    if item.get("type") in ("human", "ai", "system", "tool") and "role" not in item:
        fields = item["data"] if isinstance(item.get("data"), dict) else item
        return fields | {"role": item["type"]} if "content" in fields else None
    return None


def read_messages(items: list[Any], role: str = "user") -> list[Message]:
    """Logged messages. `role` is for the items that name none.

    Each tool result gets a message of its own, and calls that were made together end up in one.
    """
    conversation: list[Message] = []
    called: set[str] = set()
    for item in items:
        if isinstance(item, dict) and item.get("role") in called - _ROLES.keys():
            item = item | {"role": "tool", "name": item["role"]}  # LangChain gives a result its tool's name.
        for message in _messages(item, role, strict=False):
            conversation += [Message("tool", [result]) for result in message.results]
            parts: list[Part] = [part for part in message.parts if not isinstance(part, ToolResult)]
            calls, last = message.calls, conversation[-1] if conversation else Message("")
            called.update(call.name for call in calls)
            if last.role == "assistant" and (calls or (message.role == "assistant" and last.calls)):
                last.parts += [part for part in parts if not isinstance(part, Attachment)]
            elif parts:
                conversation.append(Message("assistant" if calls else message.role, parts))
    return conversation


def read_history(history: Sequence[RawMessage]) -> list[Message]:
    """A case's earlier messages, with their parts in the order that they have there."""
    return [message for raw in history for message in _messages(raw.model_dump(), "user", strict=True)]


def text_of(content: Any) -> str:
    return Message("system", _parts(content, strict=False)).text


def _messages(item: Any, default_role: str, strict: bool) -> list[Message]:
    if not isinstance(item, dict):
        return [Message(default_role, _parts(item, strict))]
    if not strict:
        item = _of_langchain(item) or item
        if (
            isinstance(text := item.get("content"), str)
            and text.startswith('[{"function":')
            and isinstance(calls := decoded(text), list)
        ):
            item = {"role": "assistant", "tool_calls": calls}  # Koog writes its calls as a message's text.
    if _is_bare_block(item, strict):
        return [Message(default_role, _parts([item], strict))]
    role = _ROLES.get(str(item.get("role") or item.get("type") or default_role).strip().lower())
    if role is None:
        raise UnusableError("a message has an unknown role")
    content = item["content"] if strict else first(item, "parts", "content", "refusal")
    if role == "tool" and (strict or not any(_kind(block) in _RESULTS for block in _blocks(content, strict))):
        return [Message(role, [_result(item, content, strict)])]
    if strict:
        return _history_messages(item, role)
    if isinstance(content, list) and "role" in item and (role != "assistant" or "parts" in item):
        content = list(map(_as_block, content))  # Only a reply's `content` may be structured JSON instead.
    message = Message("user" if role == "tool" else role, _parts(content, strict))
    for image in item.get("images") or ():  # Ollama has them beside the content.
        message.parts.append(attachments.attachment_in({"type": "image", "image": image}))
    logged = listed(item.get("tool_calls") or first(item, "function_call", "additional_kwargs.tool_calls"))
    if not logged:
        return [message]
    known = {call.id for call in message.calls if call.id}
    made = (_call(call, strict) for call in logged)
    return [message, Message("assistant", [call for call in made if call.id not in known])]


def _is_bare_block(item: Json, strict: bool) -> bool:
    """A call, a result or reasoning that stands among the messages. In a history, even these have a role."""
    if strict:
        return item.get("type") in (*_API_CALLS, *_API_RESULTS, *_REASONING)
    return not item.get("role") and _kind(item) not in (None, "message", *_ROLES)


def _history_messages(item: Json, role: str) -> list[Message]:
    """A history's message as ours. Where they part shows in a request's body, so it must never change."""
    logged = listed(item.get("tool_calls") or item.get("function_call") or None)
    calls = [_call(call, strict=True) for call in logged]
    if item.get("audio") or (item["content"] is None and not calls and any(map(item.get, _OTHER_CONTENT))):
        raise UnusableError("a message's content is not under `content`")
    blocks = _blocks(item["content"], strict=True) + _blocks(item.get("refusal"), strict=True)
    messages = [Message(role)]
    for block in blocks:
        if block["type"] != "message":
            messages[-1].parts += filter(None, [_part(block, strict=True)])
        elif parts := _parts(block.get("content"), strict=True):  # The Responses API's output, as content.
            messages += (
                [Message(role, parts)] if messages[-1].content else [Message(role, parts), Message(role)]
            )
    if any(call.has_result for call in calls):  # Our own shape, whose text follows the results.
        rounds = groupby(calls, lambda call: call.round)
        return [*(Message(role, list(made)) for _, made in rounds), *messages]
    if not any(block.get("text") for block in blocks):
        messages.append(Message(role))
    messages[-1].parts += calls
    return messages


def _kind(part: Any) -> str | None:
    """A part's type, told by its keys where it has none, as with Gemini, Bedrock and the Vercel AI SDK."""
    if not isinstance(part, dict):
        return None
    if isinstance(part.get("type"), str):
        return str(part["type"])
    if part.get("thought") is True:
        return "reasoning"
    if "role" in part:
        return None
    if part.keys() & {"reasoningContent", "cachePoint"}:
        return "reasoning"
    if any(map(part.get, ("function_call", "functionCall", "toolName", "toolUse"))):
        return "tool_call"
    if any(map(part.get, _RESULT_HOLDERS)):
        return "tool_result"
    if first(part, "guardContent.text.text"):
        return "text"
    if first(part, *attachments.UNTYPED):
        return "blob"
    keys = {key for key, value in part.items() if value is not None}
    return "text" if keys - {"thought", "thought_signature", "thoughtSignature"} == {"text"} else None


def _as_block(part: Any) -> Any:
    """A part as a typed block. One with no type is text if it has `text`, or has nothing."""
    is_text = isinstance(part, dict) and _kind(part) is None and ("text" in part or not part)
    return {"type": "text", "text": part.get("text") or ""} if is_text else part


def _is_typed(block: Any) -> bool:
    return isinstance(block, dict) and isinstance(block.get("type"), str)


def _blocks(content: Any, strict: bool) -> list[Any]:
    """Content as a list of blocks. Other JSON, such as a structured reply, is its own text."""
    items = content if isinstance(content, list) else [] if content is None else [content]
    if strict:
        lone_text = _is_typed(content) and content["type"] in _API_TEXTS and "text" in content
        if items and not lone_text and not (items is content and any(map(_is_typed, items))):
            return [{"type": "text", "text": content}]
        return [item if _is_typed(item) else {"type": "text", "text": item} for item in items]
    kinds = [_kind(item) or "" for item in items]
    if all(isinstance(item, str) for item in items) or any(k in _KNOWN or k.endswith(_HOSTED) for k in kinds):
        return items
    return [jsontext.as_text(content)]


def _parts(content: Any, strict: bool) -> list[Part]:
    return [part for block in _blocks(content, strict) if (part := _part(block, strict))]


def _part(block: Any, strict: bool) -> Part:
    kind = _kind(block)
    if kind in (_API_CALLS if strict else _CALLS):
        return _call(block, strict)
    if kind in (_API_RESULTS if strict else _RESULTS):
        body = first(block, *_RESULT_HOLDERS) or block
        return _result(body, first(body, "content", "output", "response", "result"), strict)
    return "" if kind in _REASONING else _content(block, strict)


def _content(block: Any, strict: bool) -> Content:
    """A block's text or attachment. Of an unknown kind, a log's is left out and a history's refused later."""
    if isinstance(block, str):
        return block
    kind = _kind(block) or ""
    if kind in attachments.TYPES:
        text = attachments.text_in(block)
        return attachments.attachment_in(block) if text is None else text
    if not strict:
        return jsontext.as_text(first(block, *_TEXT_HOLDERS)) if kind in _TEXTS else ""
    match block:
        case {"type": "text" | "input_text" | "output_text", "text": text} | {
            "type": "refusal",
            "refusal": text,
        }:
            return jsontext.as_text(text)
    return Attachment(kind=kind)


def _call(logged: Any, strict: bool) -> ToolCall:
    """A tool call. A log's arguments stay as written, which may be as JSON text. A history's are decoded."""
    logged = mapping(logged)
    if strict:
        try:
            call = ToolCall.model_validate(logged.get("function") or logged)
        except ValidationError:
            raise UnusableError("a tool call is not a named function's") from None
        own = {key: logged[key] for key in ("result", "round") if key in logged}
        key = logged.get("call_id") or logged.get("id")
        return ToolCall.model_construct(id=key, name=call.name, args=call.args, **own)
    body = mapping(first(logged, *_CALL_HOLDERS)) or logged
    tool = name(body, "name", "toolName")
    if tool is None:
        raise UnusableError("a tool call has no name")
    key = name(logged, "call_id", "toolCallId", "id") or name(body, "id", "toolUseId")
    return ToolCall.model_construct(id=key, name=tool, args=first(body, "arguments", "input", "args"))


def _result(logged: Any, value: Any, strict: bool) -> ToolResult:
    keys = ("tool_call_id", "tool_use_id", "call_id")
    if strict:
        key, tool = next(filter(None, map(logged.get, keys)), None), logged.get("name")
        value = logged.get("output", logged.get("content", ""))
    else:
        key = name(logged, *keys, "toolCallId", "toolUseId", "additional_kwargs.tool_call_id", "id")
        tool = name(logged, "name", "toolName")
        if "toolUseId" in logged:  # Bedrock wraps each part of a result, and the Vercel AI SDK the whole.
            value = [
                block
                if first(block, *attachments.UNTYPED)
                else {"type": "text", "text": jsontext.as_text(first(block, "json", "text"))}
                for block in listed(value)
            ]
        elif (
            logged.get("type") == "tool-result"
            and isinstance(value, dict)
            and value.keys() == {"type", "value"}
        ):
            value = value["value"]
    if isinstance(value, list) and value and all(_is_result_block(block, strict) for block in value):
        content = [_content(block, strict) for block in value]
    else:
        content = ["null" if strict and value is None else jsontext.as_text(value)]
    return ToolResult(key, tool, content, failed=strict and logged.get("is_error") is True)


def _is_result_block(block: Any, strict: bool) -> bool:
    """Whether it is a block of a result. A tool's own JSON, such as a listing, may have a `type` too."""
    if strict:
        known = (*_API_TEXTS, *_API_MEDIA)
        return _is_typed(block) and (
            block["type"] in known or bool(first(block, "file.file_data", "file.file_url"))
        )
    if _kind(block) in _TEXTS:
        return "type" in block and first(block, *_TEXT_HOLDERS[:3]) is not None
    return isinstance(block, dict) and attachments.is_attachment(block)
