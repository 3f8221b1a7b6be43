"""Spans, out of an OTLP envelope or as the objects and table rows that SDKs and Phoenix export."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from regress_pipeline.logs.formats.call import Entry, ModelCall, ToolRun
from regress_pipeline.logs.formats.values import Json, at, first, listed, mapping, name, seconds
from regress_pipeline.logs.rejects import UnusableError

KIND = "openinference.span.kind"
CHAT_OPERATIONS = ("chat", "generate_content", "text_completion", "completion")

_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_TOOL_RUNS = (
    ("ai.toolCall.name", "ai.toolCall.args", "ai.toolCall.result"),
    ("gen_ai.tool.name", "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"),
    ("tool.name", "input.value", "output.value"),
)
_AGENTS = ("gen_ai.agent.name", "agent.name", "ai.telemetry.functionId")
_SPAN_ID = ("spanId", "context.span_id", "span_id", "spanContext.spanId")
_PARENT_ID = ("parentSpanId", "parent_span_id", "parent_id", "parentSpanContext.spanId", "parent.span_id")
_START = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "start_timestamp")
_END = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime", "end_timestamp")


def is_envelope(row: Json) -> bool:
    return any(isinstance(row.get(key), list) for key in _RESOURCES) or _is_jaegers(row)


def _is_jaegers(row: Json) -> bool:
    return "traceID" in row and isinstance(row.get("spans"), list)


def is_span(row: Json) -> bool:
    return any(key.partition(".")[0] == "attributes" for key in row) and bool(name(row, *_SPAN_ID))


def attributes_of(span: Json) -> Json:
    """A span's attributes by dotted key, whether they came as pairs, as nested objects or as columns."""
    logged = span.get("attributes")
    attributes = _pairs(logged) if isinstance(logged, list) else _flat(mapping(logged))
    columns = {key.removeprefix("attributes."): v for key, v in span.items() if key.startswith("attributes.")}
    return {key: value for key, value in (attributes | columns).items() if value not in (None, "")}


def entries(row: Json, read: Callable[[Json], ModelCall]) -> Iterator[Entry]:
    """An entry for each span. `read` is given the span, with `attributes` and `resource` by dotted key."""
    for resource, logged in _spans(row):
        attributes = attributes_of(logged)
        span = logged | {"attributes": attributes, "resource": resource | {"attributes": resource}}
        is_root = name(span, *_PARENT_ID) is None
        kind = name(attributes, KIND, "gen_ai.operation.name", "llm.request.type") or name(span, "span_kind")
        is_call = kind in (*CHAT_OPERATIONS, "LLM") or (not kind and "gen_ai.request.model" in attributes)
        is_call |= (
            attributes.get("mlflow.spanType") in ('"CHAT_MODEL"', '"LLM"') or "ai.operationId" in attributes
        )
        is_logfires_agent = str(attributes.get("logfire.msg_template")).startswith("Agent run: ")
        yield Entry(
            resource | attributes | span,
            partial(_timed, read, span),
            trace=name(span, "traceId", "context.trace_id", "trace_id", "spanContext.traceId"),
            span=name(span, *_SPAN_ID),
            parent=name(span, *_PARENT_ID),
            route=name(attributes, *_AGENTS, *["name"] * is_logfires_agent),
            time=seconds(first(span, *_START)),
            tool_run=_tool_run(attributes),
            # A model call's own name is only its operation and its model.
            fallback_route=name(span, "name", "span_name")
            if is_root and not is_call
            else name(resource, "service.name"),
        )


def ending(span: Json) -> str | None:
    """Why its reply ended, if it says. A span that lost attributes may have lost any of its messages."""
    status = name(span, "status.code", "status.status_code", "status_code") or ""
    if status == "2" or status.upper().endswith("ERROR") or "error.type" in span["attributes"]:
        return "error"
    if name(span, "droppedAttributesCount", "dropped_attributes_count") not in (None, "0"):
        raise UnusableError("the span dropped some of its attributes")
    return name(
        span["attributes"],
        "gen_ai.response.finish_reasons.0",
        "gen_ai.response.finish_reasons",
        "llm.finish_reason",
    )


def _timed(read: Callable[[Json], ModelCall], span: Json) -> ModelCall:
    return read(span).timed(name(span, *_SPAN_ID), first(span, *_START), first(span, *_END))


def _tool_run(attributes: Json) -> ToolRun | None:
    named = [keys for keys in _TOOL_RUNS if keys[0] in attributes]
    for keys in named:
        if all(key in attributes for key in keys):
            return ToolRun(*(attributes[key] for key in keys))
    return ToolRun(attributes[named[0][0]], None, None) if named else None


def _spans(row: Json) -> Iterator[tuple[Json, Json]]:
    if _is_jaegers(row):
        yield from (_from_jaeger(mapping(span), mapping(row.get("processes"))) for span in row["spans"])
    elif not is_envelope(row):
        if not is_span(row):
            raise UnusableError("not a span")
        service = {"service.name": row["service_name"]} if row.get("service_name") else {}
        yield service | attributes_of(mapping(row.get("resource"))), row
    for group in listed(first(row, *_RESOURCES)):
        resource = attributes_of(mapping(at(group, "resource")))
        for scope in listed(first(group, *_SCOPES)):
            for span in listed(at(scope, "spans")):
                yield resource, mapping(span)


def _from_jaeger(span: Json, processes: Json) -> tuple[Json, Json]:
    process = mapping(span.get("process") or processes.get(span.get("processID", "")))
    parents = [link for link in listed(span.get("references")) if at(link, "refType") == "CHILD_OF"]
    start, duration = span.get("startTime"), span.get("duration")
    return _pairs(process.get("tags")) | {"service.name": process.get("serviceName")}, {
        "traceId": span.get("traceID"),
        "spanId": span.get("spanID"),
        "parentSpanId": name(parents, "0.spanID") or span.get("parentSpanID"),
        "name": span.get("operationName"),
        "startTime": start,
        "endTime": start + duration if isinstance(start, int) and isinstance(duration, int) else None,
        "attributes": listed(span.get("tags")),
    }


def _flat(nested: Json, prefix: str = "") -> Json:
    flat: Json = {}
    for key, value in nested.items():
        is_payload = key.endswith(
            ("value", "invocation_parameters", "json_schema", "arguments", "content", "_data")
        )
        if isinstance(value, dict) and not is_payload:
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _pairs(pairs: Any) -> Json:
    return {str(pair.get("key")): _value(pair.get("value")) for pair in map(mapping, listed(pairs))}


def _value(typed: Any) -> Any:
    if not isinstance(typed, dict):
        return typed
    kind, value = next(((k, v) for k, v in typed.items() if v is not None), ("", None))
    if kind.startswith("array"):
        return [_value(item) for item in listed(at(value, "values"))]
    if kind.startswith("kvlist"):
        return _pairs(at(value, "values"))
    if kind.startswith("int") and isinstance(value, str) and value.removeprefix("-").isdecimal():
        return int(value[:40])
    return value
