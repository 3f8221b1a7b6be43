"""OpenAI Chat Completions, as pairs of a request and its response."""

from collections.abc import Iterator

from regress_pipeline.logs.formats import pairs
from regress_pipeline.logs.formats.call import Entry
from regress_pipeline.logs.formats.values import Json

RANK = 70


def recognises(record: Json) -> bool:
    return "messages" in pairs.request_of(record)


def entries(record: Json) -> Iterator[Entry]:
    yield pairs.entry(record, pairs.call)
