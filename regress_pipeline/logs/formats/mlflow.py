"""MLflow's traces. Each attribute of their spans is JSON, a text's too."""

from collections.abc import Iterator
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats import spans
from regress_pipeline.logs.formats.bodies import reply_in
from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, read_call
from regress_pipeline.logs.formats.values import Json, at, first, listed, mapping
from regress_pipeline.logs.rejects import CUT_SHORT, UnusableError
from regress_pipeline.logs.turn import TOKEN_LIMIT

RANK = 8
KIND = "mlflow.spanType"


def recognises(row: Json) -> bool:
    return at(_spans(row), f"0.attributes.{KIND}") is not None


def entries(row: Json) -> Iterator[Entry]:
    session = at(row, "info.trace_metadata.mlflow.trace.session")
    for span in _spans(row):
        yield from spans.entries(mapping(span) | {"session_id": session}, call)


def _spans(row: Json) -> list[Any]:
    return listed(first(row, "data.spans", "spans", "trace.data.spans"))


def call(span: Json) -> ModelCall:
    kind = _value(span, KIND)
    if kind not in ("CHAT_MODEL", "LLM"):
        raise NotChatError(embedding=kind == "EMBEDDING")
    request, response = _value(span, "mlflow.spanInputs"), reply_in(_value(span, "mlflow.spanOutputs"))
    tools = _value(span, "mlflow.chat.tools")
    settings = at(request, "params") or _value(span, "invocation_params")
    found = read_call(request, response, tools=tools, settings=settings, ending=spans.ending(span))
    # Its LangChain tracer drops the finish reason, so only the count of tokens shows a reply that was cut.
    written = at(_value(span, "mlflow.chat.tokenUsage"), "output_tokens")
    if not at(response, "choices.0.finish_reason") and written and written == found.settings.get(TOKEN_LIMIT):
        found.fault = found.fault or CUT_SHORT
    return found


def _value(span: Json, key: str) -> Any:
    logged = span["attributes"].get(key)
    if not (isinstance(logged, str) and (logged.lstrip()[:1] in ('"', "{", "[") or logged == "null")):
        return logged
    try:
        return jsontext.loads(logged, nan_as_null=True)
    except jsontext.JsonError:
        raise UnusableError("the messages are JSON that is cut short or malformed") from None
