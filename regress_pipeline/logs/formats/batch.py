"""The files of OpenAI's and Anthropic's batches. A result is read with the request of its `custom_id`."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from regress_pipeline.errors import RegressError, some
from regress_pipeline.logs.containers import rows as containers
from regress_pipeline.logs.formats import pairs
from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError
from regress_pipeline.logs.formats.values import Json, at, first, mapping, name
from regress_pipeline.logs.rejects import Rejects, UnusableError
from regress_pipeline.logs.sources import LogFile

RANK = 45

_ID = "custom_id"
_REQUESTS = ("body", "params")
_RESULTS = ("response.body", "response.status_code", "result.type", "error.code", "error.message")
_SIDE = re.compile(r"(?<![a-z])(in|out)(puts?)?(?![a-z])|requests?|results?|responses?|errors?|[\W_]")
"""What the names of one batch's files may differ in."""


def recognises(row: Json) -> bool:
    return _is_request(row) or _is_result(row)


def _is_request(row: Json) -> bool:
    return _ID in row and bool(mapping(first(row, *_REQUESTS))) and pairs.response_of(row) is None


def _is_result(row: Json) -> bool:
    return _ID in row and first(row, *_RESULTS) is not None and not pairs.request_of(row)


def joined(rows: Iterator[tuple[int, Json]], file: LogFile) -> Iterator[tuple[int, Json]]:
    """The rows, each result as a pair with its request."""
    requests = None
    for line, row in rows:
        if not _is_result(row):
            yield line, row
            continue
        requests = _requests_for(file) if requests is None else requests
        if (request := requests.get(name(row, _ID))) is None:
            yield line, row
        elif "result" in row:
            has_failed = name(row, "result.type") != "succeeded"
            pair = {"request": request, "response": at(row, "result.message"), "error": has_failed}
            yield line, pair | {"id": name(row, "result.message.id", _ID)}
        else:
            yield line, row | {"request": request}


def _requests_for(results: LogFile) -> dict[str | None, Json]:
    """The requests that a file of results answers. Many programs number every batch from the start."""
    wanted = {name(row, _ID) for _, row in containers.rows(results, Rejects()) if _is_result(row)}
    shared = {file: ids for file in results.among or [results] if (ids := _request_ids(file) & wanted)}
    own = str(results.path).lower()
    named_alike = {file for file in shared if _SIDE.sub("", str(file.path).lower()) == _SIDE.sub("", own)}
    beside = {file for file in shared if str(file.path).lower().rpartition("/")[0] == own.rpartition("/")[0]}
    for fitting in (named_alike, beside, {file for file, ids in shared.items() if ids == wanted}):
        if sum(map(len, shared.values())) > len(frozenset[str | None]().union(*shared.values())):
            shared = {file: ids for file, ids in shared.items() if file in fitting} or shared
    rows = [row for file in shared for row in _request_rows(file) if name(row, _ID) in wanted]
    if max(Counter(name(row, _ID) for row in rows).values(), default=0) > 1:
        raise RegressError(
            f"{results.path}: a `custom_id` of its results fits several requests, in "
            f"{some([str(file.path) for file in shared])}. Give each batch's files a folder of their own."
        )
    return {name(row, _ID): first(row, *_REQUESTS) for row in rows}


@lru_cache(maxsize=256)
def _request_ids(file: LogFile) -> frozenset[str | None]:
    with suppress(RegressError):  # A file that cannot be read says so when its own turn comes.
        if any(recognises(row) for _, row in islice(containers.rows(file, Rejects()), 5)):
            return frozenset(name(row, _ID) for row in _request_rows(file))
    return frozenset()


def _request_rows(file: LogFile) -> Iterator[Json]:
    return (row for _, row in containers.rows(file, Rejects()) if _is_request(row))


def entries(row: Json) -> Iterator[Entry]:
    def read() -> ModelCall:
        if _is_request(row):
            raise NotChatError(cause="a batch's request, which is read with the batch's file of results")
        if _is_result(row):
            raise UnusableError("a batch's result has no request, so name the batch's input file too")
        return pairs.call(row)

    yield Entry(row, read)
