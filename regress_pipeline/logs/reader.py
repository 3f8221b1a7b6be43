"""What the index and the sampler ask of a log format, and which format a file is in."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.errors import LogSettingsError, some
from regress_pipeline.logs.catalog import trace_formats
from regress_pipeline.logs.containers import rows as containers
from regress_pipeline.logs.formats import table
from regress_pipeline.logs.formats.traces import Format, TraceReader, unpaged
from regress_pipeline.logs.formats.values import Json
from regress_pipeline.logs.rejects import Rejects, UnusableError
from regress_pipeline.logs.sources import LogFile, Query
from regress_pipeline.logs.turn import Turn

_ROWS_TRIED = 200
_VOTES = 20

LogReader = table.NativeReader | table.TableReader | TraceReader
"""Its `scan` streams each turn's line, position and outline. `fetch` gives the turns at rising positions."""


def reader_for(file: LogFile, config: LogsConfig) -> LogReader:
    """A reader of the format that `logs.format` names, or else the one that most of the first rows are in."""
    traces = trace_formats()
    if config.format in traces:
        return TraceReader([traces[config.format]], config.route_field)
    if config.format == "auto" and (found := _trace_format(file, config)):
        # One app may log calls to several APIs in one file.
        return TraceReader([*traces.values(), found], config.route_field)
    is_ours = config.format in ("auto", "regress") and config.columns is None
    if is_ours and containers.is_json_lines(file):
        return table.NativeReader(config.route_field)
    return table.TableReader(config)


def turns_at(file: LogFile, config: LogsConfig, positions: Sequence[int]) -> Iterator[tuple[int, Turn]]:
    """The turns that are still there, in any order, each after its place in the sorted `positions`."""
    reader = reader_for(file, config)
    try:
        if isinstance(reader, table.TableReader) and isinstance(file.path, Query):
            yield from reader.find(file, positions)
        else:
            yield from enumerate(reader.fetch(file, positions))
    except UnusableError:
        raise file.changed() from None


def format_of(row: Json) -> Format | None:
    with suppress(UnusableError):
        return next((each for each in trace_formats().values() if each.recognises(row)), None)
    return None


def _trace_format(file: LogFile, config: LogsConfig) -> Format | None:
    """The format of traces that most of the first rows are in. None for ours, a table or an empty file."""
    pages = islice(containers.rows(file, Rejects()), _ROWS_TRIED)
    votes: Counter[Format | None] = Counter()
    unknown: list[Json] = []
    for row in (row for _, page in pages for row in unpaged(page)):
        found = None if config.columns is not None and table.recognises(row, config) else format_of(row)
        if not found and "span_attributes" in row:
            votes[None] += 0  # It is a table's row only if no span is a model's.
        elif found or table.recognises(row, config) or row.keys() & {"input", "output"}:
            votes[found] += 1
        else:
            unknown = unknown or [row]
        if votes.total() >= _VOTES:
            break
    if unknown and not votes and config.columns is None:
        raise LogSettingsError(
            f"{file.path}: its first records are in no log format that is recognised.{_keys_of(unknown[0])} "
            f"Set `logs.format` to one of regress, {', '.join(trace_formats())}, or to a `module:function` "
            "of your own that turns a record into turns. For a table, map its fields in `logs.columns`."
        )
    return votes.most_common(1)[0][0] if votes else None


def _keys_of(row: Json) -> str:
    """A sentence on the row's keys, if they look like a program's: with no header, they are users' text."""
    keys = [key for key in row if re.fullmatch(r"[a-z_@][A-Za-z0-9_.]{0,30}", key)]
    return f" Their keys include {some(keys, 15)}." if keys else ""
