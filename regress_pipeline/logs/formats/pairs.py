"""A request beside its response, in a wrapper of the user's own making."""

from collections.abc import Callable, Iterator
from typing import Any

from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, read_call, tags_in
from regress_pipeline.logs.formats.values import Json, at, decoded, elapsed_ms, first, mapping, name, seconds
from regress_pipeline.logs.rejects import FAILED, UnusableError

_REQUESTS = ("request.body", "request", "request_body", "requestBody", "req", "body", "params")
_RESPONSES = ("response.body", "response", "response_body", "responseBody", "res", "completion", "result")
_TIMES = ("ts", "timestamp", "time", "start_time", "created_at")


def request_of(row: Json) -> Json:
    if request := mapping(first(row, *_REQUESTS)):
        return request
    if "model" in (request := mapping(row.get("input"))) and request.keys() & {"messages", "contents"}:
        return request
    return row if "messages" in row and first(row, *_RESPONSES) else {}


def response_of(row: Json) -> Any:
    return decoded(first(row, *_RESPONSES, "output"))


def call(row: Json) -> ModelCall:
    request, response = request_of(row), response_of(row)
    if "embed" in (name(request, "model") or ""):
        raise NotChatError(embedding=True)
    ending = "error" if at(response, "error") else name(row, "finish_reason", "stop_reason")
    if not request:
        raise UnusableError(FAILED if ending == "error" else "the record holds no request")
    result = read_call(request, response, ending=ending)
    result.id = name(row, "request_id", "id", "custom_id") or result.id
    result.time = seconds(first(row, *_TIMES)) or result.time
    latency = str(first(row, "latency_ms", "duration_ms"))
    if latency.replace(".", "", 1).isdecimal():
        result.latency_ms = float(latency)
    else:
        result.latency_ms = elapsed_ms(row.get("start_time"), row.get("end_time"))
    result.tags = tags_in(row.get("tags"))
    return result


def entries(row: Json, read: Callable[[Json], ModelCall] = call) -> Iterator[Entry]:
    yield Entry(
        row,
        lambda: read(row),
        trace=name(row, "trace_id", "traceId"),
        route=name(row, "route", "metadata.route") or name(request_of(row), "metadata.route"),
    )
