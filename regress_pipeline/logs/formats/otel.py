"""OpenTelemetry spans under the GenAI conventions, both today's and the indexed ones before them."""

from functools import partial
from typing import Any

from regress_pipeline.logs.formats import mlflow, openinference, spans, vercel
from regress_pipeline.logs.formats.call import ModelCall, NotChatError, read_call
from regress_pipeline.logs.formats.values import Json, at, decoded, listed, mapping, name, structured, under

RANK = 20


def recognises(row: Json) -> bool:
    return spans.is_envelope(row) or spans.is_span(row)


def _call(span: Json) -> ModelCall:
    attributes = span["attributes"]
    if spans.KIND in attributes and "gen_ai.input.messages" not in attributes:
        return openinference.call(span)  # One collector takes the spans of every library.
    if vercel.OPERATION in attributes and "gen_ai.input.messages" not in attributes:
        return vercel.call(span)
    if mlflow.KIND in attributes and "gen_ai.input.messages" not in attributes:
        return mlflow.call(span)
    asked = structured(attributes.get("gen_ai.input.messages") or under(attributes, "gen_ai.prompt"))
    operation = name(attributes, "gen_ai.operation.name", "llm.request.type")
    is_chat = (
        operation in spans.CHAT_OPERATIONS if operation else asked or "gen_ai.request.model" in attributes
    )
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
    return spans.timed(call, span)


def _first_choice(answered: Any) -> Any:
    """Each choice has a finish reason. Messages without one are the parts of a single reply."""
    if not isinstance(answered, list):
        return answered
    messages = [{"role": "assistant"} | m if isinstance(m, dict) else m for m in listed(answered)]
    return messages[:1] if all(at(message, "finish_reason") for message in messages) else messages


entries = partial(spans.entries, read=_call)
