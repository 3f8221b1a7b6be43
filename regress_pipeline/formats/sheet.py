"""A sheet that we hand to a person to fill in, and read back."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.csv_reading import folded, read_every_row, require_no_workbook
from regress_pipeline.formats.csv_writing import unguarded, write_csv
from regress_pipeline.formats.jsonl import read_objects


def write_blank(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As CSV, and never over a file."""
    if path.exists():
        raise RegressError(f"{path}: exists already, and may hold someone's work. Name another file.")
    write_csv(path, header, rows)


def read_filled(
    path: Path, needed: Sequence[str], optional: Sequence[str]
) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, and its cells in the order named. CSV, or JSON Lines if its name says so."""
    require_no_workbook(path)
    columns, is_json = [*needed, *optional], path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    rows = read_objects(path) if is_json else read_every_row(path, columns, spare_after="answer")
    breaks = 0  # Within cells, which a spreadsheet does not count as rows.
    for line, given in rows:
        cells = {folded(name): jsontext.as_text(value).strip() for name, value in given.items()}
        if missing := [name for name in needed if folded(name) not in cells]:
            names = " and ".join(f"`{name}`" for name in needed)
            raise RegressError(f"{path}:{line}: has no `{missing[0]}`. A sheet needs {names}.")
        texts = [cells.get(folded(name), "") for name in columns]
        where = f"{path}:{line}" + f", row {line - breaks}" * bool(breaks)
        breaks += 0 if is_json else sum(text.count("\n") for text in given.values())
        yield where, texts if is_json else list(map(unguarded, texts))
