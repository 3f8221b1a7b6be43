"""The spans of the OpenAI Agents SDK, as their `export()` gives them."""

from collections.abc import Iterator
from functools import partial

from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, ToolRun, read_call
from regress_pipeline.logs.formats.values import Json, first, mapping, name, seconds
from regress_pipeline.logs.rejects import UnusableError

RANK = 44


def recognises(row: Json) -> bool:
    return "span_data" in row or (row.get("object") == "trace" and "workflow_name" in row)


def entries(row: Json) -> Iterator[Entry]:
    data = mapping(row.get("span_data"))
    kind, called = name(data, "type") or name(row, "span_type"), name(data, "name")
    yield Entry(
        row,
        partial(_call, row, data, kind),
        trace=name(row, "trace_id"),
        span=name(row, "span_id", "id"),
        parent=name(row, "parent_id"),
        route=called if kind == "agent" else None,
        time=seconds(row.get("started_at")),
        tool_run=ToolRun(called or "", data.get("input"), data.get("output")) if kind == "function" else None,
    )


def _call(span: Json, data: Json, kind: str | None) -> ModelCall:
    if kind not in ("generation", "response"):
        raise NotChatError()
    if kind == "response" and not data.get("input"):
        raise UnusableError(
            "the Agents SDK exports no messages for the Responses API, so add `span_data.input` and "
            "`span_data.response` to each span, or trace it with Logfire"
        )
    answered = first(data, "response", "output")
    if first(answered, "0.choices", "0.object"):  # A streamed reply is logged as its whole body.
        answered = answered[0]
    call = read_call(data.get("input"), answered, settings=data.get("model_config"))
    call.model = name(data, "model") or call.model
    return call.timed(name(span, "span_id", "id"), span.get("started_at"), span.get("ended_at"))
