"""OpenAI Responses, as pairs of a request and its response."""

from functools import partial

from regress_pipeline.logs.formats import pairs
from regress_pipeline.logs.formats.call import ModelCall
from regress_pipeline.logs.formats.values import Json, at, elapsed_ms

RANK = 60


def recognises(row: Json) -> bool:
    request = pairs.request_of(row)
    return "input" in request and ("model" in request or at(pairs.response_of(row), "object") == "response")


def _call(row: Json) -> ModelCall:
    call = pairs.call(row)
    if call.latency_ms is None:
        response = pairs.response_of(row)
        call.latency_ms = elapsed_ms(at(response, "created_at"), at(response, "completed_at")) or None
    return call


entries = partial(pairs.entries, read=_call)
