"""The rows of a dataset in CSV, where every row matters."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.csv_reading import CsvFault, read_rows
from regress_pipeline.storage.files import read_text

SHEETS = (".csv", ".tsv")

_USUAL = ("id", "route", "input", "expected_output", "actual_output", "context", "tags", "checks", "history")
_ONLY_IN_A_HEADER = re.compile(r"__(expected\d*|description|metadata:\w+)|regress_format", re.IGNORECASE)


@dataclass(frozen=True)
class SheetRow:
    where: str
    cells: dict[str, str]
    """Under the names as they are typed, since a prompt uses those."""


def read_sheet(path: Path) -> list[SheetRow]:
    # Inside cells too, so that a file means the same after git or an editor has changed its line ends.
    stream = io.StringIO(read_text(path), newline=None)
    rows = []
    for row in read_rows(stream, _USUAL, respell=False, telling=_ONLY_IN_A_HEADER):
        if isinstance(row, CsvFault):
            raise RegressError(f"{path}:{row.line}: {row.cause}. {row.fix}")
        rows.append(SheetRow(f"{path}:{row.line}", row.cells))
    return rows


def json_cell(cell: str, column: str, where: str) -> Any:
    try:
        return jsontext.loads(cell)
    except jsontext.JsonError as error:
        raise RegressError(f"{where}: the cell under `{column}` is not JSON ({error}). Mend it.") from None
