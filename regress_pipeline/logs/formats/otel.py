"""OpenTelemetry spans: under the GenAI conventions, today's and the indexed ones, or the Vercel AI SDK's."""

from functools import partial
from itertools import takewhile
from typing import Any

from regress_pipeline.logs.formats import mlflow, openinference, spans
from regress_pipeline.logs.formats.call import ModelCall, NotChatError, read_call
from regress_pipeline.logs.formats.values import (
    Json,
    at,
    decoded,
    first,
    listed,
    mapping,
    name,
    structured,
    under,
)

RANK = 20

_VERCEL_OPERATION = "ai.operationId"


def recognises(row: Json) -> bool:
    return spans.is_envelope(row) or spans.is_span(row)


def _call(span: Json) -> ModelCall:
    attributes = span["attributes"]
    if _is_repeated_by_logfire(span):
        raise NotChatError(cause="the start of a call that Logfire records again at its end")
    # One collector takes the spans of every library.
    others = {spans.KIND: openinference.call, _VERCEL_OPERATION: _vercel_call, mlflow.KIND: mlflow.call}
    for sign, read in others.items():
        if sign in attributes and "gen_ai.input.messages" not in attributes:
            return read(span)
    asked = structured(attributes.get("gen_ai.input.messages") or under(attributes, "gen_ai.prompt"))
    operation = name(attributes, "gen_ai.operation.name", "llm.request.type")
    is_chat = (
        operation in spans.CHAT_OPERATIONS if operation else asked or "gen_ai.request.model" in attributes
    )
    if not asked and "logfire.msg_template" in attributes and (logged := _logfire_call(span)):
        return logged
    if not is_chat:
        raise NotChatError(embedding=operation in ("embeddings", "embedding"))
    ending = spans.ending(span)
    answered = structured(attributes.get("gen_ai.output.messages")) or under(attributes, "gen_ai.completion")
    call = read_call(
        asked,
        _first_choice(answered),
        ending=ending,
        system=decoded(attributes.get("gen_ai.system_instructions")),
        tools=attributes.get("gen_ai.tool.definitions") or under(attributes, "llm.request.functions"),
        settings=mapping(under(attributes, "gen_ai.request"))
        | {"output_type": attributes.get("gen_ai.output.type")},
    )
    call.model = name(attributes, "gen_ai.response.model", "gen_ai.request.model") or call.model
    call.response_id = name(attributes, "gen_ai.response.id") or call.response_id
    return call


def _is_repeated_by_logfire(span: Json) -> bool:
    """Whether it only opens a span or a stream, which a later record holds whole."""
    attributes = span["attributes"]
    kind = name(attributes, "logfire.span_type")
    if kind != "span" or "request_data" not in attributes:
        return kind == "pending_span"
    return attributes.keys().isdisjoint(
        ("response_data", "gen_ai.output.messages", "output", "events")
    ) and not spans.ending(span)


def _logfire_call(span: Json) -> ModelCall | None:
    """A call whose bodies Logfire keeps under attributes of its own."""
    attributes = span["attributes"]
    request = mapping(attributes.get("request_data"))
    if "raw_input" in attributes:  # The OpenAI Agents SDK, on the Responses API.
        request = {"input": structured(attributes["raw_input"])}
        said = reversed(listed(attributes.get("events")))
        reply = list(takewhile(lambda event: at(event, "role") == "assistant", said))[::-1]
        response = under(attributes, "response") or reply
        if at(attributes, "events.0.role") == "system":
            request["instructions"] = at(attributes, "events.0.content")
    elif not request.get("messages"):
        return None
    elif "input" in attributes:  # The same SDK on Chat Completions. Its `request_data` holds the reply too.
        request, response = request | {"messages": structured(attributes["input"])}, attributes.get("output")
    else:
        response = at(attributes, "response_data.message")
    settings = under(attributes, "model_config") or under(attributes, "model_settings")
    call = read_call(
        request,
        structured(response),
        tools=attributes.get("tools"),
        settings=settings,
        ending=spans.ending(span),
    )
    call.model = name(attributes, "gen_ai.response.model", "gen_ai.request.model") or call.model
    return call


def _first_choice(answered: Any) -> Any:
    """The reply among several choices. Messages with no finish reason are the parts of a single one."""
    if not isinstance(answered, list):
        return answered
    messages = [{"role": "assistant"} | m if isinstance(m, dict) else m for m in listed(answered)]
    return messages[:1] if all(at(message, "finish_reason") for message in messages) else messages


def _vercel_call(span: Json) -> ModelCall:
    attributes = span["attributes"]
    operation = name(attributes, _VERCEL_OPERATION) or ""
    if not operation.endswith((".doGenerate", ".doStream")):
        raise NotChatError(embedding="embed" in operation)
    settings = mapping(under(attributes, "ai.settings")) | {
        "tool_choice": attributes.get("ai.prompt.toolChoice")
    }
    result = read_call(
        structured(attributes.get("ai.prompt.messages")),
        vercel_reply(attributes),
        tools=attributes.get("ai.prompt.tools"),
        settings=settings,
        ending=spans.ending(span) or name(attributes, "ai.response.finishReason"),
    )
    result.model = name(attributes, "ai.response.model", "ai.model.id", "gen_ai.request.model")
    return result


def vercel_reply(attributes: Json) -> Json | None:
    text = first(attributes, "ai.response.text", "ai.response.object")
    calls = listed(structured(attributes.get("ai.response.toolCalls")))
    return {"role": "assistant", "content": text, "tool_calls": calls} if text or calls else None


entries = partial(spans.entries, read=_call)
