"""OpenInference spans, as Phoenix and Arize collect them."""

from functools import partial
from typing import Any

from regress_pipeline.logs.formats import spans
from regress_pipeline.logs.formats.bodies import reply_in
from regress_pipeline.logs.formats.call import ModelCall, NotChatError, read_call, tags_in
from regress_pipeline.logs.formats.values import Json, at, first, listed, mapping, name, structured, under

RANK = 10


def recognises(row: Json) -> bool:
    return spans.is_span(row) and ("span_kind" in row or spans.KIND in spans.attributes_of(row))


def call(span: Json) -> ModelCall:
    attributes = span["attributes"]
    kind = (name(attributes, spans.KIND) or name(span, "span_kind") or "").upper()
    if kind != "LLM":
        raise NotChatError(embedding=kind == "EMBEDDING")
    ending = spans.ending(span) or first(
        attributes.get("output.value"), "choices.0.finish_reason", "stop_reason", "incomplete_details.reason"
    )
    settings = mapping(attributes.get("llm.invocation_parameters"))
    tools = [at(tool, "tool.json_schema") for tool in listed(under(attributes, "llm.tools"))]
    result = read_call(
        _messages(attributes, "llm.input_messages") or structured(attributes.get("input.value")),
        _messages(attributes, "llm.output_messages", "assistant") or reply_in(attributes.get("output.value")),
        tools=tools or first(settings, "tools", "functions") or at(attributes.get("input.value"), "tools"),
        settings=mapping(attributes.get("input.value")) | settings,
        ending=ending,
    )
    result.model = name(attributes, "llm.model_name") or result.model or name(settings, "model")
    result.tags = tags_in(attributes.get("tag.tags"))
    result.follows = result.follows or name(settings, "previous_response_id")
    result.response_id = result.response_id or name(attributes.get("output.value"), "id")
    return result


def _messages(attributes: Json, key: str, role: str = "user") -> list[Json]:
    return [_message(mapping(at(item, "message")), role) for item in listed(under(attributes, key))]


def _message(message: Json, role: str) -> Json:
    parts: list[Any] = [mapping(at(part, "message_content")) for part in listed(message.get("contents"))]
    # A call that stands among the parts is repeated under `tool_calls`.
    parts = [{"type": "text"} | part for part in parts if part and part.get("type") != "tool_use"]
    if message.get("content") and not any(part["type"] == "text" for part in parts):
        parts.append({"type": "text", "text": message["content"]})
    calls = [at(call, "tool_call") for call in listed(message.get("tool_calls"))]
    if function := message.get("function_call_name"):
        calls.append({"name": function, "arguments": message.get("function_call_arguments_json")})
    role = "tool" if message.get("tool_call_id") else message.get("role") or role
    return message | {"role": role, "content": parts or None, "tool_calls": calls}


entries = partial(spans.entries, read=call)
