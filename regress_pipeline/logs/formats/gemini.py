"""Gemini's generateContent, as pairs of a request and its response."""

from regress_pipeline.logs.formats import pairs
from regress_pipeline.logs.formats.values import Json

RANK = 65


def recognises(row: Json) -> bool:
    return "contents" in pairs.request_of(row)


entries = pairs.entries
