"""The spans of the Vercel AI SDK, which `otel` hands over."""

from regress_pipeline.logs.formats import spans
from regress_pipeline.logs.formats.call import ModelCall, NotChatError, read_call
from regress_pipeline.logs.formats.values import Json, first, listed, mapping, name, structured, under

OPERATION = "ai.operationId"


def call(span: Json) -> ModelCall:
    attributes = span["attributes"]
    operation = name(attributes, OPERATION) or ""
    if not operation.endswith((".doGenerate", ".doStream")):
        raise NotChatError(embedding="embed" in operation)
    text = first(attributes, "ai.response.text", "ai.response.object")
    calls = listed(structured(attributes.get("ai.response.toolCalls")))
    settings = mapping(under(attributes, "ai.settings")) | {
        "tool_choice": attributes.get("ai.prompt.toolChoice")
    }
    result = read_call(
        structured(attributes.get("ai.prompt.messages")),
        {"role": "assistant", "content": text, "tool_calls": calls} if text or calls else None,
        tools=attributes.get("ai.prompt.tools"),
        settings=settings,
        ending=spans.ending(span) or name(attributes, "ai.response.finishReason"),
    )
    result.model = name(attributes, "ai.response.model", "ai.model.id", "gen_ai.request.model")
    return spans.timed(result, span)
