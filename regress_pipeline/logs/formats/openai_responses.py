"""OpenAI Responses, as pairs of a request and its response."""

from collections.abc import Iterator

from regress_pipeline.logs.formats import pairs
from regress_pipeline.logs.formats.call import Call, Entry
from regress_pipeline.logs.formats.values import Json, at, elapsed_ms

RANK = 60


def recognises(record: Json) -> bool:
    request = pairs.request_of(record)
    return "input" in request and (
        "model" in request or at(pairs.response_of(record), "object") == "response"
    )


def entries(record: Json) -> Iterator[Entry]:
    yield pairs.entry(record, _call)


def _call(record: Json) -> Call:
    call = pairs.call(record)
    if call.latency_ms is None:
        response = pairs.response_of(record)
        call.latency_ms = elapsed_ms(at(response, "created_at"), at(response, "completed_at")) or None
    return call
