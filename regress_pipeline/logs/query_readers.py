"""Finding a turn again among the rows of a query, which need not come as they did the last time."""

import hashlib
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from regress_pipeline.logs.containers.queried import encoded
from regress_pipeline.logs.formats.table import TableReader
from regress_pipeline.logs.formats.traces import TraceReader
from regress_pipeline.logs.formats.values import Json
from regress_pipeline.logs.rejects import Rejects, UnusableError
from regress_pipeline.logs.sources import LogFile, Query
from regress_pipeline.logs.turn import Scanned, Turn, outline_of


class QueriedTable(TableReader):
    """A turn's position is a keyed hash of its row, so rows may come in any order, and others come and go."""

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        for line, row in self._rows(file, rejects):
            with rejects.counting(file.name, line):
                yield line, _position(file, row), outline_of(self._turn(row, rejects))

    def find(self, file: LogFile, positions: Sequence[int]) -> Iterator[tuple[int, Turn]]:
        """Each turn as it comes, after its place in `positions`, which are sorted."""
        lacking = bytearray(b"\1" * len(positions))
        for _, row in self._rows(file, Rejects()):
            position = _position(file, row)
            first = bisect_left(positions, position)
            if first < len(positions) and positions[first] == position and lacking[first]:
                for place in range(first, bisect_right(positions, position)):
                    lacking[place] = False
                    try:
                        yield place, self._turn(row, Rejects())
                    except UnusableError:
                        raise file.changed() from None


class QueriedTraces(TraceReader):
    """Calls are joined into turns by their places, over two passes, so both must see the same rows."""

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        return super().scan(_in_order(file), rejects)

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        return super().fetch(_in_order(file), positions)


def _in_order(file: LogFile) -> LogFile:
    assert isinstance(file.path, Query)
    return replace(file, path=replace(file.path, order=array("L")))


def _position(file: LogFile, row: Json | Turn) -> int:
    data = row.model_dump_json().encode() if isinstance(row, Turn) else encoded(row)
    return int.from_bytes(hashlib.blake2b(file.key + data, digest_size=8).digest(), signed=True)
