"""Anthropic Messages, as pairs of a request and its response."""

from collections.abc import Iterator

from regress_pipeline.logs.formats import pairs
from regress_pipeline.logs.formats.call import Call, Entry
from regress_pipeline.logs.formats.values import Json, first

RANK = 50


def recognises(record: Json) -> bool:
    kind = first(pairs.response_of(record), "type", "0.type")
    return kind in ("message", "message_start", "error") and "messages" in pairs.request_of(record)


def entries(record: Json) -> Iterator[Entry]:
    yield pairs.entry(record, _call)


def _call(record: Json) -> Call:
    call = pairs.call(record)
    if call.messages and call.messages[-1].role == "assistant" and not call.messages[-1].calls:
        call.reply.parts.insert(0, call.messages.pop().text)  # The app began the reply itself.
    return call
