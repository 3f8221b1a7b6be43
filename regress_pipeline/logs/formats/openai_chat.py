"""OpenAI Chat Completions, as pairs of a request and its response."""

from regress_pipeline.logs.formats import pairs
from regress_pipeline.logs.formats.values import Json

RANK = 70


def recognises(row: Json) -> bool:
    return "messages" in pairs.request_of(row)


entries = pairs.entries
