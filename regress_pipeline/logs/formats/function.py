"""Logs in a team's own format, which a function of theirs turns into ours."""

from collections.abc import Iterable, Iterator
from typing import Any

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.containers import rows as containers
from regress_pipeline.logs.formats import table
from regress_pipeline.logs.formats.values import Json
from regress_pipeline.logs.rejects import NO_RECORD, Rejects, UnusableError
from regress_pipeline.logs.sources import LogFile
from regress_pipeline.logs.turn import Scanned, Turn, outline_of
from regress_pipeline.usercode import load_function


class FunctionReader:
    """A turn's position is its number among those that the function gives."""

    def __init__(self, config: LogsConfig) -> None:
        self._config = config

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        for position, (line, turn) in enumerate(self._turns(file, rejects)):
            yield line, position, outline_of(turn)

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        turns = enumerate(self._turns(file, Rejects()))
        for wanted in positions:
            if (found := next((turn for position, (_, turn) in turns if position == wanted), None)) is None:
                raise file.changed()
            yield found

    def _turns(self, file: LogFile, rejects: Rejects) -> Iterator[tuple[int, Turn]]:
        function = load_function(file.root, self._config.format, newer_than=file.found_at)
        for line, record in containers.rows(file, rejects):
            with rejects.counting(file.name, line):
                if not (given := self._given(function, record)):
                    raise UnusableError(NO_RECORD)
                yield from [(line, table.turn(fields, self._config, rejects)) for fields in given]

    def _given(self, function: Any, record: Json) -> list[Json]:
        """Only an exception's type is told, as its text may quote the log."""
        try:
            returned = function(record)
            given = jsontext.loads(
                jsontext.dumps([returned] if isinstance(returned, dict) else list(returned or ()))
            )
        except (Exception, SystemExit) as error:
            raise UnusableError(f"{self._config.format} failed with {type(error).__name__}") from None
        if not all(isinstance(fields, dict) for fields in given):
            raise UnusableError(f"{self._config.format} gave a turn that is not a dict")
        return list(given)
