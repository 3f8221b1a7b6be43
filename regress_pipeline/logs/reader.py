"""What the index and the sampler ask of a log format."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.logs.files import LogFile
from regress_pipeline.logs.native import NativeReader
from regress_pipeline.logs.outline import Outline
from regress_pipeline.logs.rejects import Rejects
from regress_pipeline.logs.turn import Turn


class Reader(Protocol):
    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[tuple[int, int, Outline]]:
        """Each turn's line, position and outline, streamed. A position means something only to its reader."""

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        """The whole turn at each position. Positions come in rising order."""


def reader_for(file: LogFile, config: LogsConfig | None = None) -> Reader:
    return NativeReader()
