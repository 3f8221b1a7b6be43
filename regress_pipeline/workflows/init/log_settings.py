"""The `logs` section, from the command's arguments."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from regress_pipeline.config.logs import LogColumns, LogsConfig
from regress_pipeline.errors import RegressError, some, suggest
from regress_pipeline.logs.columns import usual_columns
from regress_pipeline.logs.containers import rows as containers
from regress_pipeline.logs.formats import table, transcript
from regress_pipeline.logs.formats.traces import TraceReader, unpaged
from regress_pipeline.logs.formats.values import Json
from regress_pipeline.logs.reader import format_of, reader_for
from regress_pipeline.logs.rejects import Rejects
from regress_pipeline.logs.sources import ENDINGS, LogFile, is_url, refusal

_ROWS_TRIED = 200
_FILES_TRIED = 5
_MOST_NAMED = 40


def log_patterns(given: Sequence[str], root: Path) -> list[str]:
    """Files, folders and globs as typed in the current folder, as patterns for the project's."""
    for url in filter(is_url, given):
        if cause := refusal(url):
            raise RegressError(f"The URL {cause}")
    local = (_from_root(found, root) for each in given if not is_url(each) for found in _patterns(each))
    return list(dict.fromkeys([*local, *filter(is_url, given)]))


def mapped_columns(pairs: Sequence[str]) -> dict[str, str]:
    columns = {}
    for field, _, column in (pair.partition("=") for pair in pairs):
        if not column:
            raise RegressError(f"--column {field} should be FIELD=COLUMN, such as input=question.")
        if field not in LogColumns.model_fields:
            raise RegressError(
                f"--column: a turn has no {field!r}. {suggest(field, LogColumns.model_fields)}"
            )
        columns[field] = column
    return columns


def usual_record(file: LogFile, config: LogsConfig) -> str | None:
    """Where the records are, if the file's own rows are only their wrappers."""

    def rows(record: str | None) -> list[Json]:
        found = islice(containers.rows(replace(file, record=record), Rejects()), _ROWS_TRIED)
        return [row for _, page in found for row in unpaged(page)]

    def holds_turns(found: list[Json], *, is_inner: bool = True) -> bool:
        # Messages that were lifted out of their wrappers would run together as one conversation.
        loose = (transcript,) if is_inner and not any(map(transcript.names_its_conversation, found)) else ()
        return any(format_of(row) not in (None, *loose) or table.recognises(row, config) for row in found)

    if config.names_a_function or holds_turns(outer := rows(None), is_inner=False):
        return None
    paths = dict.fromkeys(path for row in outer for path in containers.paths_in(row))
    return next(
        (path for path in [*islice(paths, _ROWS_TRIED), containers.LINE] if holds_turns(rows(path))), None
    )


def table_columns(file: LogFile, config: LogsConfig, mapped: dict[str, str]) -> dict[str, str]:
    """`mapped`, and for a table in no known format, the columns whose names say what they hold."""
    if config.format not in ("auto", "table") or (not mapped and _is_trace(file, config)):
        return mapped
    header = [key for _, record in islice(containers.rows(file, Rejects()), 1) for key in record]
    free = [key for key in header if key not in mapped.values()]
    found = usual_columns(free, "input", "output", "ts", "system", "model") | mapped
    found = {field: key for field, key in found.items() if field != key or field not in ("system", "model")}
    if not found.keys() >= {"input", "output"}:
        return mapped
    if (found["input"], found["output"]) == ("input", "output"):
        # Our own format needs an id on each line, and a table does not.
        lacks_ids = "request_id" not in header and containers.is_json_lines(file)
        return found if lacks_ids or "system" in found else mapped
    return {field: column for field, column in found.items() if field != column}


def notes_on_columns(files: Sequence[LogFile], config: LogsConfig) -> Iterator[str]:
    """Names the columns of a table that were left out, as a model may have been given them."""
    tables = [] if config.names_a_function else [f for f in files[:_FILES_TRIED] if not _is_trace(f, config)]
    rows = [row for file in tables for _, row in islice(containers.rows(file, Rejects()), _ROWS_TRIED)]
    if unused := table.unused_columns(rows, config):
        yield (
            f"Columns that were not used: {some(unused, _MOST_NAMED)}. If the model was given one, delete "
            "regress.yaml and data/, and run this again with --column FIELD=COLUMN, where FIELD is system, "
            "history, tools or retrieval_context."
        )


def _is_trace(file: LogFile, config: LogsConfig) -> bool:
    try:
        return isinstance(reader_for(file, config), TraceReader)
    except RegressError:  # The index says so again, if no columns are found either.
        return False


def _patterns(given: str) -> list[str]:
    path = Path(given).expanduser()
    if path.is_dir():
        for depth in ("*", "**/*"):
            patterns = [f"{glob.escape(str(path))}/{depth}{ending}" for ending in ENDINGS]
            if found := list(filter(_matches, patterns)):
                return found
        raise RegressError(f"{given}: holds no JSON, CSV or Parquet file. Name the log files.")
    if not (path.is_file() or _matches(str(path))):
        cause = (
            "is no regular file. Save the logs to one" if path.exists() else "matches no file. Check the path"
        )
        raise RegressError(f"{given}: {cause}.")
    return [str(path)]


def _matches(pattern: str) -> bool:
    return any(Path(name).is_file() for name in glob.iglob(pattern, recursive=True))  # noqa: PTH207


def _from_root(pattern: str, root: Path) -> str:
    path = Path.cwd() / pattern
    if path.is_relative_to(root):
        return path.relative_to(root).as_posix()
    return path.as_posix()
