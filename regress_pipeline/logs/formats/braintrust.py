"""Braintrust's spans: the rows of an export or of the API."""

from collections.abc import Iterator
from functools import partial

from regress_pipeline.logs.formats.bodies import is_request, reply_in
from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, ToolRun, read_call, tags_in
from regress_pipeline.logs.formats.values import Json, at, mapping, name, seconds, structured
from regress_pipeline.logs.rejects import UnusableError

RANK = 42


def recognises(row: Json) -> bool:
    """Only a model's span tells: an export with no such span is a table of the app's inputs and outputs."""
    return "span_attributes" in row and name(row, "span_attributes.type") == "llm"


def entries(row: Json) -> Iterator[Entry]:
    kind, called = name(row, "span_attributes.type"), name(row, "span_attributes.name")
    yield Entry(
        row,
        partial(_call, row, kind),
        trace=name(row, "root_span_id"),
        span=name(row, "span_id"),
        parent=name(row, "span_parents.0"),
        route=name(row, "metadata.route"),
        fallback_route=None if kind == "llm" else called,
        time=seconds(at(row, "metrics.start")),
        tool_run=ToolRun(called or "", row.get("input"), row.get("output")) if kind == "tool" else None,
    )


def _call(span: Json, kind: str | None) -> ModelCall:
    metadata = mapping(span.get("metadata"))
    model = name(metadata, "model")
    if kind != "llm" or "embed" in (model or "") or name(span, "span_attributes.purpose") == "scorer":
        raise NotChatError(embedding="embed" in (model or ""))
    asked = structured(span.get("input"))
    if isinstance(asked, dict) and not (is_request(asked) or "prompt" in asked):
        raise UnusableError("the request holds no messages")
    # The request's other keys are in the metadata.
    request = metadata | (asked if isinstance(asked, dict) and "role" not in asked else {"messages": asked})
    call = read_call(request if asked else None, reply_in(span.get("output")))
    call.model, call.tags = call.model or model, tags_in(span.get("tags"))
    start = at(span, "metrics.start") or span.get("created")
    return call.timed(name(span, "id", "span_id"), start, at(span, "metrics.end"))
