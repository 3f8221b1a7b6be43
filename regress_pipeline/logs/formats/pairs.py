"""A request beside its response, in a wrapper of the user's own making."""

from collections.abc import Callable
from typing import Any

from regress_pipeline.logs.formats import streams
from regress_pipeline.logs.formats.call import (
    EMBEDDING,
    FAILED,
    Call,
    Entry,
    NotChatError,
    read_call,
    tags_in,
)
from regress_pipeline.logs.formats.values import Json, at, decoded, elapsed_ms, first, mapping, name, seconds
from regress_pipeline.logs.rejects import UnusableError

_REQUESTS = ("request.body", "request", "request_body", "requestBody", "req", "body", "params")
_RESPONSES = ("response.body", "response", "response_body", "responseBody", "res", "completion", "result")
_TIMES = ("ts", "timestamp", "time", "start_time", "created_at")
_STATUSES = ("status_code", "status", "response.status_code", "response.status", "response.status.code")


def request_of(record: Json) -> Json:
    if request := mapping(first(record, *_REQUESTS)):
        return request
    if "model" in (request := mapping(record.get("input"))) and "messages" in request:
        return request
    return record if "messages" in record and first(record, *_RESPONSES) else {}


def response_of(record: Json) -> Any:
    return decoded(first(record, *_RESPONSES, "output"))


def entry(record: Json, read: Callable[[Json], Call]) -> Entry:
    return Entry(
        record,
        lambda: read(record),
        trace=name(record, "trace_id", "traceId"),
        route=name(record, "route", "metadata.route") or name(request_of(record), "metadata.route"),
    )


def call(record: Json) -> Call:
    request, response = request_of(record), streams.whole(response_of(record))
    if "embed" in (name(request, "model") or ""):
        raise NotChatError(EMBEDDING)
    refused = any((name(record, path) or "").startswith(("4", "5", "error", "fail")) for path in _STATUSES)
    if refused or record.get("error") or at(response, "error"):
        raise UnusableError(FAILED)
    if not request:
        raise UnusableError("the record holds no request")
    result = read_call(request, response)
    result.id = name(record, "request_id", "id", "custom_id") or result.id
    result.time = seconds(first(record, *_TIMES)) or result.time
    latency = str(first(record, "latency_ms", "duration_ms"))
    if latency.replace(".", "", 1).isdecimal():
        result.latency_ms = float(latency)
    else:
        result.latency_ms = elapsed_ms(record.get("start_time"), record.get("end_time"))
    result.tags = tags_in(record.get("tags"))
    return result
