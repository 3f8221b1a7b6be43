"""Every format of logged calls and traces, found in `logs/formats/`."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, cast

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.discovery import modules_of
from regress_pipeline.formats.validation import Problem, unknown_value
from regress_pipeline.logs import formats

if TYPE_CHECKING:
    from regress_pipeline.logs.formats.traces import Format

_OTHER_VALUES = ("auto", "regress", "table")


@cache
def trace_formats() -> "dict[str, Format]":
    """The formats by name, in the order in which they are tried."""
    found = {
        name: cast("Format", file) for name, file in modules_of(formats).items() if hasattr(file, "RANK")
    }
    return dict(sorted(found.items(), key=lambda named: named[1].RANK))


def format_problems(config: LogsConfig) -> Iterator[Problem]:
    if not (config.format in _OTHER_VALUES or config.names_a_function or config.format in trace_formats()):
        yield Problem(("format",), unknown_value(config.format, [*_OTHER_VALUES, *trace_formats()]))
