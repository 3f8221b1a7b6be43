"""The reader for the formats in which a record is a whole turn, in any container."""

from collections.abc import Iterable, Iterator

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.logs.containers import records as containers
from regress_pipeline.logs.formats import table
from regress_pipeline.logs.formats.values import Json
from regress_pipeline.logs.index.outline import Outline, Scanned, gathered, outline_of
from regress_pipeline.logs.rejects import Rejects, UnusableError
from regress_pipeline.logs.sources.files import LogFile
from regress_pipeline.logs.turn import Turn


class FlatReader:
    """A turn's position is its record's number in the file."""

    def __init__(self, config: LogsConfig) -> None:
        self._config = config

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        return gathered(self._outlines(file, rejects))

    def _outlines(self, file: LogFile, rejects: Rejects) -> Iterator[tuple[int, int, Outline]]:
        for position, (line, record) in enumerate(self._records(file, rejects)):
            try:
                yield line, position, outline_of(table.turn(record, self._config))
            except UnusableError as cause:
                rejects.add(str(cause), file.name, line)

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        records = enumerate(self._records(file, Rejects()))
        for wanted in positions:
            try:
                record = next(record for position, (_, record) in records if position == wanted)
                yield table.turn(record, self._config)
            except (StopIteration, UnusableError):
                raise file.changed() from None

    def _records(self, file: LogFile, rejects: Rejects) -> Iterator[tuple[int, Json]]:
        return containers.records(file, rejects, table.columns(self._config))
