"""Amazon Bedrock's model invocation logs."""

from collections.abc import Iterator
from functools import partial

from regress_pipeline.logs.formats.bodies import require_known_body
from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, read_call
from regress_pipeline.logs.formats.values import Json, at, first, name, seconds, structured
from regress_pipeline.logs.rejects import UnusableError

RANK = 5


def recognises(row: Json) -> bool:
    return row.get("schemaType") == "ModelInvocationLog"


def entries(row: Json) -> Iterator[Entry]:
    yield Entry(row, partial(_call, row), route=name(row, "requestMetadata.route"))


def _call(row: Json) -> ModelCall:
    model = (name(row, "modelId") or "").rpartition("/")[2]
    if "embed" in model:
        raise NotChatError(embedding=True)
    if first(row, "input.inputBodyS3Path", "output.outputBodyS3Path"):
        raise UnusableError("a body is too large for the log, and is in a file of its own")
    request, response = (
        structured(at(row, path)) for path in ("input.inputBodyJson", "output.outputBodyJson")
    )
    require_known_body(response)
    call = read_call(request, response)
    call.id, call.model = name(row, "requestId"), model or call.model
    call.time = seconds(row.get("timestamp"))
    latency = at(response, "metrics.latencyMs")
    call.latency_ms = latency if isinstance(latency, int | float) else None
    return call
