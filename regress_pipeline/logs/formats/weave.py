"""Weave's calls: the rows of an export or of the API."""

from collections.abc import Iterator
from functools import partial

from regress_pipeline.logs.formats.bodies import is_request, is_response
from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, read_call
from regress_pipeline.logs.formats.values import Json, decoded, mapping, name, seconds, under
from regress_pipeline.logs.rejects import UnusableError

RANK = 43


def recognises(row: Json) -> bool:
    return "op_name" in row and "trace_id" in row


def entries(row: Json) -> Iterator[Entry]:
    operation = (name(row, "op_name") or "").rpartition("/")[2].partition(":")[0]
    is_an_sdks = operation.count(".") > 1 or operation.startswith("litellm.")
    yield Entry(
        row,
        partial(_call, row, operation),
        trace=name(row, "trace_id"),
        span=name(row, "id"),
        parent=name(row, "parent_id"),
        route=name(row, "attributes.route"),
        fallback_route=None if is_an_sdks else operation,
        time=seconds(row.get("started_at")),
    )


def _call(row: Json, operation: str) -> ModelCall:
    request, response = mapping(under(row, "inputs")), decoded(under(row, "output"))
    request |= mapping(request.get("kwargs"))
    if any((name(request, path) or "").startswith("weave:///") for path in ("messages", "messages.0")):
        raise UnusableError("the messages are references, which the export did not expand")
    is_call = is_request(request) and (is_response(response) or ("model" in request and not response))
    if "embed" in operation or not is_call:
        raise NotChatError(embedding="embed" in operation)
    return read_call(request, response).timed(name(row, "id"), row.get("started_at"), row.get("ended_at"))
