"""Rows that are in no file of logs: those of `logs.query` and `logs.function`. They pass through memory."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from regress_pipeline.errors import RegressError
from regress_pipeline.logs.containers import parquet
from regress_pipeline.logs.rejects import Rejects, UnusableError
from regress_pipeline.logs.sources import LogFile, Query
from regress_pipeline.storage.database import connect
from regress_pipeline.usercode import described, load_function

_BATCH_ROWS = 256
_Row = dict[str, Any] | UnusableError

encoded = msgspec.json.Encoder(order="sorted").encode


def rows(file: LogFile, query: Query, rejects: Rejects) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row with its number."""
    content = place = 0
    for number, row in enumerate(_of_function(file, query) if query.function else _of_sql(file, query), 1):
        try:
            if isinstance(row, UnusableError):
                raise row
            checksum = zlib.crc32(encoded(row))
        except (UnusableError, UnicodeError) as cause:
            rejects.add(str(cause) if cause is row else "not UTF-8 text", file.name, number)
            continue
        if query.order is not None:
            if place == len(query.order):
                query.order.append(checksum)
            elif query.order[place] != checksum:
                raise file.changed()
        content, place = content + checksum, place + 1
        yield number, row
    query.content[:] = [place, content]


def _of_sql(file: LogFile, query: Query) -> Iterator[_Row]:
    import duckdb
    import pyarrow as pa

    # Faults that are found before a row is read. The words of any other may quote a value.
    harmless = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.IOException)
    try:
        # One thread keeps the rows in order, and the limit keeps a whole table from being cached.
        with connect(threads=1, memory_limit="400MB", file_search_path=str(file.root)) as database:
            if query.database:
                path = str(query.database).replace("'", "''")
                database.execute(f"attach '{path}' as logs_database (read_only); use logs_database")
            if (found := database.sql(query.sql or "")) is None:
                raise RegressError(f"{query} gives no rows. End it with a `select`.")
            for batch in found.to_arrow_reader(_BATCH_ROWS):
                yield from parquet.rows_of(batch)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        if isinstance(error, harmless):
            cause = described(error)
        elif "Out of Memory" in str(error):
            cause = "it needs over 400 MB. Sort or join in a table of your own, or `set memory_limit` first."
        else:
            cause = f"{type(error).__name__}. Its words may quote a log: run the query in DuckDB to see them."
        raise RegressError(f"{query} failed: {cause}") from None


def _of_function(file: LogFile, query: Query) -> Iterator[_Row]:
    function = load_function(file.root, query.function or "", newer_than=file.found_at)
    try:
        for record in function():
            is_row = isinstance(record, Mapping)
            yield parquet.json_value(dict(record)) if is_row else UnusableError("it is not a dict")
    except (Exception, SystemExit) as error:
        raise RegressError(
            f"{query} failed with {type(error).__name__}. Its words may quote a log: "
            f"call {query.function} yourself to see them. It takes no argument, and yields dicts."
        ) from None
