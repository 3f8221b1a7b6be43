"""One call to a model, and the request and response bodies that it is read from."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple, Self

import msgspec
from msgspec import Struct

from regress_pipeline.logs.formats.bodies import NO_REPLY, is_body, reply_of, require_whole
from regress_pipeline.logs.formats.messages import is_message, read_messages, text_of
from regress_pipeline.logs.formats.settings import json_schema, settings_in
from regress_pipeline.logs.formats.soundness import require_ended, require_uncut, require_unmasked
from regress_pipeline.logs.formats.streams import unstreamed
from regress_pipeline.logs.formats.values import (
    Json,
    at,
    decoded,
    elapsed_ms,
    first,
    listed,
    mapping,
    name,
    seconds,
)
from regress_pipeline.logs.rejects import FAILED, UnusableError
from regress_pipeline.logs.turn import API, LoggedTool
from regress_pipeline.model.conversation import Message

NO_CONTENT = "the messages were not recorded"
_SYSTEMS = (
    *("system", "instructions", "system_instruction", "systemInstruction"),
    *("config.system_instruction", "config.systemInstruction"),
)
_TOOLS = ("tools", "functions", "config.tools", "toolConfig.tools")
_SCHEMAS = (
    *("parameters", "input_schema", "inputSchema.json", "inputSchema"),
    *("parameters_json_schema", "parametersJsonSchema"),
)
_ANSWERS = ("output", "outputs", "output.value", "attributes")
"""Keys that a format has read itself. A span's attributes stand among its fields as well."""
_PRINTED = ("<function ", "<bound method ")
_TRANSCRIPT = re.compile(r"(system|developer): .*\nuser: ", re.DOTALL)


class NotChatError(UnusableError):
    """A sound row of something else, which says nothing about the health of the log."""

    def __init__(self, *, embedding: bool = False, cause: str = "not a chat call") -> None:
        super().__init__("an embedding call" if embedding else cause)


class ModelCall(Struct):
    messages: list[Message]
    reply: Message
    system: str | None = None
    tools: list[LoggedTool] | None = None
    id: str | None = None
    model: str | None = None
    time: float | None = None
    latency_ms: float | None = None
    tags: list[str] = []
    response_id: str | None = None
    follows: str | None = None
    """The response that holds the earlier messages, which the provider kept."""
    settings: Json = {}
    fault: str | None = None
    """Why its reply cannot be used."""
    about: Json = {}

    @property
    def ends_in_a_reply(self) -> bool:
        """Whether the last message of its request is a text of the model's own."""
        last = self.messages[-1] if self.messages else None
        return last is not None and last.role == "assistant" and not last.calls

    def timed(self, key: str | None, start: Any, end: Any) -> Self:
        """Gives the call the id and the times that its tracer logged."""
        self.id, self.time, self.latency_ms = key or self.id, seconds(start), elapsed_ms(start, end)
        return self


class Entry(Struct):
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
    time: float | None = None
    tool_run: "ToolRun | None" = None

    def call(self) -> ModelCall:
        """The model call, with a `fault` if anything in its record says that it failed or was cut."""
        try:
            with shaped():
                call = self.read()
        except NotChatError:
            raise
        except UnusableError:
            require_ended(self.fields, _ANSWERS)  # A failure says why the rest is missing.
            raise
        said = [*call.messages, call.reply]
        texts = [call.system, *(message.text for message in said)]
        try:
            require_ended(self.fields, _ANSWERS)
            for text in texts:
                require_unmasked(text)
            arguments = [made.args for message in said for made in message.calls]
            require_uncut(
                [texts, arguments, [[tool.description, tool.parameters] for tool in call.tools or ()]]
            )
        except UnusableError as cause:
            call.fault = str(cause)
        return call


class ToolRun(NamedTuple):
    """A span in which the app ran a tool. Its result may be in no later request."""

    name: str
    args: Any
    result: Any
    """None if it was not recorded."""


@contextmanager
def shaped() -> Iterator[None]:
    """Rejects a row whose field has an unexpected type, so that it does not stop the rest."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError, OverflowError):
        raise UnusableError("a field does not have the shape that the format gives it") from None


def read_call(
    request: Any,
    response: Any,
    *,
    system: Any = None,
    tools: Any = None,
    settings: Any = None,
    ending: Any = None,
) -> ModelCall:
    """A model call from its request and response, each a body, messages, one message or bare text.

    The rest is what was logged apart from them. `ending` is why the reply ended, or `error`. A call whose
    reply is unusable still has its request, and a `fault`, so that the turn which it belongs to can be told.
    """
    if at(response, "data.0.embedding") is not None:
        raise NotChatError(embedding=True)
    reply, fault, is_a_response = Message("assistant"), None, False
    try:
        require_whole(ending)
        response = unstreamed(response)
        is_a_response = at(response, "object") == "response"
        if is_a_response and at(response, "status") in ("queued", "in_progress"):
            raise UnusableError(NO_REPLY)
        reply = reply_of(response, ending)
    except UnusableError as cause:
        fault = str(cause)
    try:
        # Google's SDK can run the tools itself, and then gives the whole exchange with its last response.
        messages = _messages_in(first(response, "automatic_function_calling_history") or request)
    except UnusableError:
        if fault == FAILED:
            raise UnusableError(FAILED) from None
        raise
    asked, answered = request if isinstance(request, dict) else {}, response if is_body(response) else {}
    system = system or first(asked, *_SYSTEMS) or answered.get("instructions")
    if isinstance(system, dict) or any(map(is_message, system if isinstance(system, list) else ())):
        system = [message.text for message in read_messages(listed(system))]
    tools = tools or first(asked, *_TOOLS) or answered.get("tools")
    prompts = [text_of(system)]
    while messages and messages[0].role == "system":
        prompts.append(messages.pop(0).text)
    return ModelCall(
        messages,
        reply,
        system="\n\n".join(dict.fromkeys(filter(None, prompts))) or None,
        tools=_tools_in(msgspec.json.encode(tools)) if tools else None,
        id=name(answered, "id", "responseId"),
        response_id=name(answered, "id"),
        model=name(answered, "model", "modelVersion", "model_version") or name(asked, "model", "modelId"),
        time=seconds(first(answered, "created", "created_at")),
        follows=name(asked, "previous_response_id", "conversation.id", "conversation")
        or name(answered, "previous_response_id"),
        settings=settings_in(asked, settings, {API: "responses"} if is_a_response else None),
        fault=fault,
    )


def tags_in(value: Any) -> list[str]:
    return [tag for tag in listed(value) if isinstance(tag, str)]


def _messages_in(request: Any) -> list[Message]:
    if isinstance(request, dict) and not is_message(request):
        inner = first(request, "messages", "input", "contents", "prompt")
        if request and inner is None:
            raise UnusableError("the request holds no messages")
        request = inner
    if not request:
        raise UnusableError(NO_CONTENT)
    if isinstance(request, list) and len(request) == 1 and isinstance(request[0], list):
        request = request[0]  # LangChain's batch of one.
    if isinstance(request, str) and _TRANSCRIPT.match(request):
        raise UnusableError("the messages were flattened into one text")
    if isinstance(request, list) and not any(isinstance(item, dict) for item in request):
        raise UnusableError("the request holds no messages")
    items = request if isinstance(request, list) else [request]
    if len(items) > 1 and at(items[-1], "role") == "user" and not read_messages(items[-1:]):
        raise UnusableError(NO_CONTENT)  # Without its tool results, it would pass for the question again.
    return read_messages(items)


@lru_cache(maxsize=64)  # An app sends the same ones with every call.
def _tools_in(text: bytes) -> list[LoggedTool] | None:
    """The app's own functions, in any vendor's shape. Hosted tools have no schema to offer another model."""
    logged = decoded(msgspec.json.decode(text))
    if any(isinstance(tool, str) and tool.startswith(_PRINTED) for tool in listed(logged)):
        raise UnusableError("the SDK ran the tools itself, and their calls were not recorded")
    tools: dict[str, LoggedTool] = {}
    for group in map(mapping, listed(logged)):
        for entry in first(group, "function_declarations", "functionDeclarations") or [group]:
            body = mapping(first(entry, "function", "toolSpec")) or entry
            schema = decoded(first(body, *_SCHEMAS))
            if (tool := name(body, "name")) and (schema or entry.get("type") in (None, "function")):
                known = {
                    "description": body.get("description"),
                    "parameters": json_schema(schema),
                    "strict": body.get("strict"),
                    "annotations": mapping(body.get("annotations") or entry.get("annotations")) or None,
                }
                tools[tool] = LoggedTool(name=tool, **{k: v for k, v in known.items() if v is not None})
    return list(tools.values()) or None
