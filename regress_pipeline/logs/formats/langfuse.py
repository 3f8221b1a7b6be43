"""Langfuse observations: the rows of a blob export or of the API, or a downloaded trace."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from regress_pipeline.logs.formats import openinference, otel, spans
from regress_pipeline.logs.formats.bodies import reply_in
from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, ToolRun, read_call, tags_in
from regress_pipeline.logs.formats.values import (
    Json,
    at,
    decoded,
    first,
    listed,
    mapping,
    name,
    seconds,
    structured,
)
from regress_pipeline.logs.rejects import UnusableError

RANK = 40

_TRACE = ("trace_id", "traceId")
_START = ("start_time", "startTime")


def recognises(row: Json) -> bool:
    if isinstance(row.get("observations"), list):
        return True
    kind = row.get("type")
    return isinstance(kind, str) and kind.isupper() and any(key in row for key in _TRACE)


def entries(row: Json) -> Iterator[Entry]:
    is_trace = isinstance(row.get("observations"), list)
    trace = (mapping(row.get("trace")) or row) if is_trace else {}
    for observation in map(mapping, row["observations"] if is_trace else [row]):
        fields = {"trace": trace} | observation
        ran = (name(fields, "name") or "", fields.get("input"), fields.get("output"))
        yield Entry(
            fields,
            partial(_call, fields),
            trace=name(fields, *_TRACE, "trace.id"),
            span=name(fields, "id"),
            parent=name(fields, "parent_observation_id", "parentObservationId"),
            route=name(fields, "trace_name", "traceName", "trace.name", "prompt_name", "promptName"),
            fallback_route=name(fields, "name"),
            time=seconds(first(fields, *_START)),
            tool_run=ToolRun(*ran) if fields.get("type") == "TOOL" else None,
        )


def _call(observation: Json) -> ModelCall:
    kind = (name(observation, "type") or "").upper()
    model = name(observation, "provided_model_name", "providedModelName", "model")
    if not kind:
        raise UnusableError("not a Langfuse observation")
    embedding = kind == "EMBEDDING" or "embed" in (model or "")
    if embedding or kind != "GENERATION":
        raise NotChatError(embedding=embedding)
    try:
        call = _as_shown(observation)
    except UnusableError:  # Langfuse may show less of a span than the span had.
        attributes = mapping(at(observation, "metadata.attributes"))
        if spans.KIND not in attributes:
            raise
        shown = {"input.value": observation.get("input"), "output.value": observation.get("output")}
        call = openinference.call({"attributes": shown | attributes})
    call.model = call.model or model
    # The unit of `latency` depends on the kind of export.
    call.timed(
        name(observation, "id"), first(observation, *_START), first(observation, "end_time", "endTime")
    )
    call.tags = tags_in(first(observation, "tags", "trace_tags", "trace.tags"))
    return call


def _as_shown(observation: Json) -> ModelCall:
    asked, tools = _without_tools(structured(observation.get("input")))
    attributes = mapping(at(observation, "metadata.attributes"))
    ending = spans.ending({"attributes": attributes}) or name(attributes, "ai.response.finishReason")
    answered = reply_in(observation.get("output"))
    if attributes.get("ai.response.toolCalls") and not isinstance(answered, dict | list):
        answered = otel.vercel_reply(attributes)  # Langfuse shows such a step's text alone.
    return read_call(
        asked,
        answered,
        system=decoded(at(attributes, "gen_ai.system_instructions")),
        tools=tools
        or at(asked, "tools")
        or _definitions(observation)
        or at(attributes, "gen_ai.tool.definitions")
        or at(observation, "metadata.tools")
        or attributes.get("ai.prompt.tools"),
        settings=first(observation, "model_parameters", "modelParameters"),
        ending=ending,
    )


def _without_tools(asked: Any) -> tuple[Any, list[Any]]:
    """The messages and the tools on offer, which the LangChain integration lists among them."""
    if not isinstance(asked, list):
        return asked, []
    offers = [
        item
        for item in asked
        if at(item, "role") == "tool"
        and isinstance(item.get("content"), dict)
        and first(item, "content.function.name", "content.input_schema")
        and not item.get("tool_call_id")
    ]
    return [item for item in asked if item not in offers], [item["content"] for item in offers]


def _definitions(observation: Json) -> list[Any]:
    """The tools on offer. They are logged by name, as an object or, in Parquet, as a map's pairs."""
    logged = decoded(first(observation, "tool_definitions", "toolDefinitions"))
    pairs = logged.items() if isinstance(logged, dict) else listed(logged)
    return [p if isinstance(p, dict) else {"name": p[0]} | mapping(p[1]) for p in pairs]
