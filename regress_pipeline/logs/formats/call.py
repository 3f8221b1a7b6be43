"""One call to a model, and the request and response bodies that it is read from."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from regress_pipeline.config.routes import Tool
from regress_pipeline.logs.formats.messages import is_message, read_messages, text_of
from regress_pipeline.logs.formats.settings import json_schema, settings_in
from regress_pipeline.logs.formats.values import Json, at, decoded, first, listed, mapping, name, seconds
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.model.conversation import Attachment, Message

FAILED = "the model call failed"
NO_CONTENT = "the messages were not recorded"
NO_REPLY = "the reply was not recorded"
NO_CALLS = "the tool calls were not recorded"
REDACTED = "the messages are redacted"

_STUBS = ("redacted-by-litellm", "__REDACTED__", "[REDACTED]", "<REDACTED>")
_TRANSCRIPT = re.compile(r"(system|developer): .*\nuser: ", re.DOTALL)
_CALLED = ("tool_calls", "tool_call", "tool_use")

_UNFINISHED = "the reply's stream ended early"


class NotChatError(UnusableError):
    """A sound row of something else, which says nothing about the health of the log."""

    def __init__(self, *, embedding: bool) -> None:
        super().__init__("an embedding call" if embedding else "not a chat call")


@dataclass
class ModelCall:
    messages: list[Message]
    reply: Message
    system: str | None = None
    tools: list[Tool] | None = None
    id: str | None = None
    model: str | None = None
    time: float | None = None
    latency_ms: float | None = None
    tags: list[str] = field(default_factory=list)
    response_id: str | None = None
    follows: str | None = None
    """The response that holds the earlier messages, which the provider kept."""
    settings: Json = field(default_factory=dict)


@dataclass
class Entry:
    """A row, or one of the spans in it: its place in a trace, and how to read it as a call."""

    fields: Json
    """What `logs.route_field` is looked up in."""
    read: Callable[[], ModelCall]
    trace: str | None = None
    span: str | None = None
    parent: str | None = None
    route: str | None = None
    """Holds for the spans below this one too."""
    fallback_route: str | None = None
    """If no span gives a `route`, the outermost of these is taken."""


def read_call(
    request: Any, response: Any, *, system: Any = None, tools: Any = None, settings: Any = None
) -> ModelCall:
    """Each side is a body, messages, one message or bare text. The other three were logged apart."""
    response = unstreamed(response)
    asked, answered = (side if isinstance(side, dict) else {} for side in (request, response))
    if at(answered, "data.0.embedding") is not None:
        raise NotChatError(embedding=True)
    if answered.get("object") == "response" and answered.get("status") in ("queued", "in_progress"):
        raise UnusableError(NO_REPLY)
    messages = read_messages(_asked(request))
    reply = _reply(response)
    if reply.text in _STUBS or any(message.text in _STUBS for message in messages):
        raise UnusableError(REDACTED)
    if (
        not reply.calls
        and first(response, "choices.0.finish_reason", "0.finish_reason", "stop_reason") in _CALLED
    ):
        raise UnusableError(NO_CALLS)
    answered = answered if _is_body(answered) else {}
    system = system or first(
        asked, "system", "instructions", "system_instruction", "config.system_instruction"
    )
    system = system or answered.get("instructions")
    if isinstance(system, dict) or any(map(is_message, system if isinstance(system, list) else ())):
        system = [message.text for message in read_messages(listed(system))]
    prompts = [text_of(system)]
    while messages and messages[0].role == "system":
        prompts.append(messages.pop(0).text)
    return ModelCall(
        messages,
        reply,
        system="\n\n".join(dict.fromkeys(filter(None, prompts))) or None,
        tools=_read_tools(
            tools or first(asked, "tools", "functions", "config.tools") or answered.get("tools")
        ),
        id=name(answered, "id"),
        response_id=name(answered, "id"),
        model=name(answered, "model") or name(asked, "model"),
        time=seconds(first(answered, "created", "created_at")),
        follows=name(asked, "previous_response_id", "conversation.id", "conversation")
        or name(answered, "previous_response_id"),
        settings=settings_in(asked, settings),
    )


def reply_in(logged: Any) -> Any:
    """For a field of text that may hold a reply's JSON. A structured answer stays the text that it was."""
    value = decoded(logged)
    items = value if isinstance(value, list) else [value]
    wrapped = [value.get("message"), value.get("content")] if isinstance(value, dict) else []
    is_reply = (isinstance(value, dict) and _is_body(value)) or any(map(is_message, [*items, *wrapped]))
    return value if is_reply or any(at(item, "type") == "text" for item in items) else logged


def tags_in(value: Any) -> list[str]:
    return [tag for tag in listed(value) if isinstance(tag, str)]


def _asked(request: Any) -> list[Any]:
    if isinstance(request, dict) and not is_message(request):
        inner = first(request, "messages", "input", "contents", "prompt")
        if request and inner is None:
            raise UnusableError("the request holds no messages")
        request = inner
    if not request:
        raise UnusableError(NO_CONTENT)
    if isinstance(request, str) and _TRANSCRIPT.match(request):
        raise UnusableError("the messages were flattened into one text")
    if isinstance(request, list) and not any(isinstance(item, dict) for item in request):
        raise UnusableError("the request holds no messages")
    return request if isinstance(request, list) else [request]


def _is_body(response: Json) -> bool:
    """As opposed to a model's structured answer, which may have any keys."""
    return (
        at(response, "choices.0.message") is not None
        or at(response, "candidates.0.content.parts") is not None
        or response.get("object") in ("response", "chat.completion", "text_completion")
        or response.get("role") == "assistant"
        or (isinstance(response.get("output"), list) and any(map(is_message, response["output"])))
    )


def _reply(response: Any) -> Message:
    if response is None or response in ("", {}, []):
        raise UnusableError(NO_REPLY)
    items: Any = response
    if isinstance(response, dict) and _is_body(response) and "role" not in response:
        if response.get("error") or response.get("status") in ("failed", "cancelled"):
            raise UnusableError(FAILED)
        items = first(response, "choices.0.message", "choices.0.text", "candidates.0.content", "output")
        if items is None:
            raise UnusableError(NO_REPLY)
    elif isinstance(response, dict) and not is_message(response):
        items = next(filter(is_message, (response.get("message"), response.get("content"))), response)
    items = items if isinstance(items, list) else [items]
    if any(at(item, "phase") == "final_answer" for item in items):
        items = [item for item in items if at(item, "phase") != "commentary"]
    if not any(is_message(item) or at(item, "type") == "message" for item in items):
        items = [{"role": "assistant", "content": items[0] if not isinstance(response, list) else items}]
    parts = [part for m in read_messages(items, "assistant") if m.role == "assistant" for part in m.parts]
    return Message("assistant", [part for part in parts if not isinstance(part, Attachment)])


def _read_tools(logged: Any) -> list[Tool] | None:
    """The app's own functions, in any vendor's shape. Hosted tools have no schema to offer another model."""
    tools: dict[str, Tool] = {}
    for group in map(mapping, listed(logged)):
        for entry in first(group, "function_declarations", "functionDeclarations") or [group]:
            body = mapping(entry.get("function")) or entry
            schema = decoded(
                first(body, "parameters", "input_schema", "inputSchema", "parameters_json_schema")
            )
            if (tool := name(body, "name")) and (schema or entry.get("type") in (None, "function")):
                known = {
                    "description": body.get("description"),
                    "parameters": json_schema(schema),
                    "strict": body.get("strict"),
                }
                tools[tool] = Tool(name=tool, **{k: v for k, v in known.items() if v is not None})
    return list(tools.values()) or None


def unstreamed(response: Any) -> Any:
    """A reply that was logged as its events, put together. Anything else comes back as it is."""
    events = response
    if isinstance(response, str) and response.lstrip().startswith(("data: {", "data:{", "event:")):
        events = [mapping(line[5:]) for line in response.split("\n") if line.startswith("data:")]
    if not (isinstance(events, list) and events and all(isinstance(event, dict) for event in events)):
        return response
    if any(at(event, "choices.0.delta") is not None for event in events):
        return _chat_stream(events)
    if events[0].get("type") == "message_start":
        return _anthropic_stream(events)
    if str(events[0].get("type")).startswith("response."):
        ends = ("response.completed", "response.incomplete", "response.failed")
        if last := [event["response"] for event in events if event.get("type") in ends]:
            return last[-1]
        raise UnusableError(_UNFINISHED)
    return response


def _chat_stream(chunks: list[Json]) -> Json:
    choices = [c for chunk in chunks for c in listed(chunk.get("choices")) if not c.get("index")]
    if not any(choice.get("finish_reason") for choice in choices):
        raise UnusableError(_UNFINISHED)
    deltas = [mapping(choice.get("delta")) for choice in choices]
    calls: dict[Any, Json] = {}
    for piece in (piece for delta in deltas for piece in listed(delta.get("tool_calls"))):
        call = calls.setdefault(piece.get("index"), {"id": piece.get("id"), "name": "", "arguments": ""})
        call["name"] = call["name"] or at(piece, "function.name")
        call["arguments"] += at(piece, "function.arguments") or ""
    text = "".join(delta.get("content") or delta.get("refusal") or "" for delta in deltas)
    message = {"role": "assistant", "content": text, "tool_calls": list(calls.values())}
    return next((chunk for chunk in chunks if chunk.get("id")), {}) | {"choices": [{"message": message}]}


def _anthropic_stream(events: list[Json]) -> Json:
    if not any(at(event, "delta.stop_reason") for event in events):
        raise UnusableError(_UNFINISHED)
    blocks: dict[int, Json] = {}
    for event in events:
        if event.get("type") == "content_block_start":
            blocks[event["index"]] = event["content_block"] | {"input": ""}
        elif event.get("type") == "content_block_delta":
            block = blocks[event["index"]]
            block["text"] = block.get("text", "") + event["delta"].get("text", "")
            block["input"] += event["delta"].get("partial_json", "")
    return mapping(events[0]["message"]) | {"content": list(blocks.values())}
