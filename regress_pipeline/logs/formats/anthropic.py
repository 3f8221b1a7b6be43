"""Anthropic Messages, as pairs of a request and its response."""

from functools import partial

from regress_pipeline.logs.formats import pairs
from regress_pipeline.logs.formats.call import ModelCall
from regress_pipeline.logs.formats.values import Json, first

RANK = 50


def recognises(row: Json) -> bool:
    kind = first(pairs.response_of(row), "type", "0.type")
    return kind in ("message", "message_start", "error") and "messages" in pairs.request_of(row)


def _call(row: Json) -> ModelCall:
    call = pairs.call(row)
    if call.ends_in_a_reply:
        call.reply.parts.insert(0, call.messages.pop().text)  # The app began the reply itself.
    return call


entries = partial(pairs.entries, read=_call)
