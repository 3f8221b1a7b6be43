"""CSV as people save it. Every cell stays text, and what cannot be read for sure is a fault with a line."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.errors import RegressError
from regress_pipeline.storage.files import read_text

MAX_ROW_CHARACTERS = 16_000_000

_DELIMITERS = ",;\t|"
_HEAD_LINES = 100
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_QUOTING = "Put quotes around a cell that holds a separator, a quote or a line break, and double its quotes."


class CsvRow(NamedTuple):
    line: int
    """Where the row starts."""
    cells: dict[str, str]


class CsvFault(Struct, frozen=True):
    """Why a row was not read. It never quotes the file."""

    line: int
    cause: str
    fix: str
    fatal: bool = False
    """The header is at fault, so no row follows."""


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """What the spellings of one column's name share: `Request ID`, `request_id`, `requestId`."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def read_rows(
    stream: TextIO,
    expected: Iterable[str] = (),
    *,
    respell: bool = True,
    telling: re.Pattern[str] | None = None,
    spare_after: str | None = None,
) -> Iterator[CsvRow | CsvFault]:
    """The rows under the header, from a stream opened with `newline=""`.

    The `expected` names tell the header from a title, and a column that is one of them takes its spelling
    unless `respell` is off. One cell that matches `telling` is enough to mark the header.
    With `spare_after`, a column with no heading is ignored if the header has its cell or ends in that name.
    """
    known = {folded(name): name for name in expected}
    lines = _lines(stream)
    head = _head(lines)
    delimiters = _DELIMITERS
    if head and (sep := _SEP_LINE.fullmatch(head[0][1])) and sep[1] not in '"\r':
        delimiters, head = sep[1], head[1:]
    if not (found := _find_header(head, delimiters, known, telling)):
        return
    start, delimiter = found
    body = [line for line in head if line[0] >= start]
    first = next(_split(iter(body), delimiter))
    # A file typed by hand may have a space after each separator.
    spaced = not isinstance(first, CsvFault) and {cell[:1] for cell in first[1][1:]} == {" "}
    rows = _split(chain(body, lines), delimiter, spaced=spaced)
    if isinstance(header := next(rows), CsvFault):
        yield replace(header, fatal=True)
        return
    names = _names(header[1], known if respell else {})
    if fault := _duplicate(start, names):
        yield fault
        return
    is_spare = spare_after is not None and (names[-1] == spare_after or len(header[1]) > len(names))
    for row in rows:
        yield (
            row
            if isinstance(row, CsvFault)
            else _row(row[0], row[1][: len(names) if is_spare else None], names)
        )


def read_every_row(path: Path, expected: Iterable[str], **options: Any) -> Iterator[CsvRow]:
    """As `read_rows`, for a file in which every row matters: the first fault is an error."""
    # Inside cells too, so that a file means the same after git or an editor has changed its line ends.
    for row in read_rows(io.StringIO(read_text(path), newline=None), expected, **options):
        if isinstance(row, CsvFault):
            raise RegressError(f"{path}:{row.line}: {row.cause}. {row.fix}")
        yield row


def _lines(stream: TextIO) -> Iterator[tuple[int, str]]:
    """Each line after its number. One past the limit is cut just after it, so that it is never held whole."""
    number = 0
    while line := stream.readline(MAX_ROW_CHARACTERS + 1):
        number += 1
        part = line
        while len(part) > MAX_ROW_CHARACTERS and not part.endswith(("\n", "\r")):
            part = stream.readline(MAX_ROW_CHARACTERS + 1)
        yield number, line.lstrip("\ufeff") if number == 1 else line


def _head(lines: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    head: list[tuple[int, str]] = []
    size = 0
    for number, line in lines:
        if head or line.strip():
            head.append((number, line))
            size += len(line)
        if len(head) == _HEAD_LINES or size > MAX_ROW_CHARACTERS:
            break
    return head


def _split(
    lines: Iterator[tuple[int, str]], delimiter: str, *, spaced: bool = False
) -> Iterator[tuple[int, list[str]] | CsvFault]:
    """The rows that are not empty. After a fault, the lines that a stray quote swallowed are read again."""
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        size = 0
        while line := again.popleft() if again else next(lines, None):
            size = len(line[1]) + (size if taken else 0)
            taken.append(line)
            if size > MAX_ROW_CHARACTERS:
                raise OverflowError
            yield line[1]

    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=spaced, strict=True):
                if any(map(str.strip, cells)):
                    yield taken[0][0], cells
                taken.clear()
            return
        except OverflowError:
            cause = f"longer than {MAX_ROW_CHARACTERS:,} characters"
            yield CsvFault(taken[0][0], cause, "Close its quotes, shorten it or remove it.")
        except csv.Error:
            yield CsvFault(taken[0][0], "a quote is not closed where its cell ends", _QUOTING)
        again.extendleft(reversed(taken[1:]))
        taken.clear()


def _find_header(
    head: list[tuple[int, str]], delimiters: str, known: dict[str, str], telling: re.Pattern[str] | None
) -> tuple[int, str] | None:
    """The row with most expected names; else the first that is as wide as most rows, and mostly filled."""
    candidates = []
    for delimiter in delimiters:
        rows = [row for row in _split(iter(head), delimiter) if not isinstance(row, CsvFault)]
        widths = Counter(len(cells) for _, cells in rows)
        for line, cells in rows:
            filled = [cell for cell in cells if cell.strip()]
            hits = len({folded(cell) for cell in filled if len(cell) < 200} & known.keys())
            if telling and any(telling.fullmatch(cell.strip()) for cell in filled):
                hits += len(known) + 2
            usual = widths[len(cells)] == max(widths.values()) and len(filled) > max(1, len(cells) / 2)
            share = widths[len(cells)] / len(rows) if usual else 0
            rank = (hits if hits > 1 or hits == len(filled) else 0, share, -line, len(filled))
            candidates.append((rank, line, delimiter))
    if not candidates:
        return None
    rank, line, delimiter = max(candidates, key=lambda candidate: candidate[0])
    # A header with a stray quote is no candidate, and the row under it must not take its place.
    if not rank[0] and isinstance(first := next(_split(iter(head), delimiter)), CsvFault):
        return first.line, delimiter
    return line, delimiter


def _names(cells: list[str], known: dict[str, str]) -> list[str]:
    names = [cell.strip() for cell in cells]
    while not names[-1]:
        names.pop()
    return [known.get(folded(name), name) for name in names]


def _duplicate(line: int, names: list[str]) -> CsvFault | None:
    seen: dict[str, int] = {}
    for number, name in enumerate(names, start=1):
        if name and seen.setdefault(name, number) != number:
            cause = f"columns {seen[name]} and {number} have the same name"
            return CsvFault(line, cause, "Rename or remove one.", fatal=True)
    return None


def _row(line: int, cells: list[str], names: list[str]) -> CsvRow | CsvFault:
    if len(cells) < len(names):
        return CsvFault(
            line, "fewer cells than the header has", "Give it a cell, even empty, for each column."
        )
    if any(map(str.strip, cells[len(names) :])):
        return CsvFault(line, "more cells than the header has", _QUOTING)
    return CsvRow(line, {name: cell for name, cell in zip(names, cells, strict=False) if name})


def require_no_workbook(path: object) -> None:
    if str(path).lower().endswith((".xlsx", ".xlsm", ".xls", ".ods", ".numbers")):
        raise RegressError(f"{path}: is a workbook. Save its sheet as CSV in UTF-8, and name that file.")
