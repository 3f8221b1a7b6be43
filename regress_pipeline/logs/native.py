"""Our own log format: a turn a line, as JSON. A turn's position is its line's byte offset."""

from collections.abc import Iterable, Iterator

import msgspec
from pydantic import ValidationError

from regress_pipeline.logs.containers import jsonstream
from regress_pipeline.logs.formats.values import Json, first
from regress_pipeline.logs.index.outline import Scanned, TurnOutline, outline_of
from regress_pipeline.logs.rejects import Rejects, UnusableError, invalid_field
from regress_pipeline.logs.sources.files import LogFile
from regress_pipeline.logs.turn import Turn


class NativeReader:
    def __init__(self, route_field: str | None) -> None:
        self._route_field = route_field

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        """Stops at the line that the file ended in when it was found, as a log may still be growing."""
        with file.open() as stream:
            for number, position, line in jsonstream.lines(stream):
                if position >= file.size:
                    return
                try:
                    yield number, position, self._outline(self._row(line))
                except UnusableError as cause:
                    rejects.add(str(cause), file.name, number)
            if stream.tell() < file.size:
                raise file.changed()

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        with file.open(scattered=True) as stream:
            for position in positions:
                stream.seek(position)
                try:
                    _, _, line = next(jsonstream.lines(stream))
                    yield self._turn(self._row(line))
                except (StopIteration, UnusableError):
                    raise file.changed() from None

    def _row(self, line: bytes) -> Json:
        """A row with nothing at `route_field` is on the default route."""
        row = jsonstream.parse(line)
        return row | {"route": first(row, self._route_field)} if self._route_field else row

    def _outline(self, row: Json) -> TurnOutline:
        """`Turn` is slow, so it judges only the rows that are not in the usual shape."""
        try:
            return msgspec.convert(row, TurnOutline)
        except msgspec.ValidationError:
            return outline_of(self._turn(row))

    def _turn(self, row: Json) -> Turn:
        try:
            return Turn.model_validate(row)
        except ValidationError as error:
            raise invalid_field(error, {"route": self._route_field or "route"}) from None
