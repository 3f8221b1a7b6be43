"""The rows of a dataset in CSV, where every row matters, and the columns that are a case's own keys."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.csv_reading import folded, read_every_row
from regress_pipeline.logs.columns import USUAL

SHEETS = (".csv", ".tsv")

_USUAL: tuple[str, ...] = (
    "id",
    "route",
    "input",
    "expected_output",
    "actual_output",
    "context",
    "tags",
    "checks",
    "history",
)
_USUAL += (*USUAL["input"], *USUAL["expected_output"])
_ONLY_IN_A_HEADER = re.compile(r"__(expected\d*|description|metadata:\w+)|regress_format", re.IGNORECASE)

_LABELS = ("id", "route", "tags")
_TEXT = ("input", "expected_output", "system")
_JSON = ("history", "tools", "checks", "expect.tools", "expect.json")
_NAMES = {folded(name): name for name in (*_LABELS, *_TEXT, *_JSON, "expect.output")}


class SheetRow(Struct, frozen=True):
    where: str
    cells: dict[str, str]
    """Under the names as they are typed, since a prompt uses those."""


def read_sheet(path: Path) -> list[SheetRow]:
    rows = read_every_row(path, _USUAL, respell=False, telling=_ONLY_IN_A_HEADER)
    return [SheetRow(f"{path}:{line}", cells) for line, cells in rows]


def json_cell(cell: str, column: str, where: str) -> Any:
    try:
        return jsontext.loads(cell)
    except jsontext.JsonError as error:
        raise RegressError(f"{where}: the cell under `{column}` is not JSON ({error}). Mend it.") from None


def own_columns(row: SheetRow) -> dict[str, str]:
    """The cells that are a case's keys, under our spelling."""
    typed: dict[str, str] = {}
    for name in row.cells:
        if name[0] != "_" and (own := _NAMES.get(folded(name))) and typed.setdefault(own, name) != name:
            raise RegressError(
                f"{row.where}: {typed[own]!r} and {name!r} are one column. Rename or remove one."
            )
    return {own: row.cells[name] for own, name in typed.items()}


def only_variables(row: SheetRow) -> bool:
    """Whether it has no input or expectation, so that a column such as `history` is one more variable."""
    return own_columns(row).keys() <= {*_LABELS, "system", "history", "tools"}


def labels(row: SheetRow) -> dict[str, Any]:
    """The id, route and tags, which a CSV of any format may have."""
    cells = {name: cell.strip() for name, cell in own_columns(row).items() if name in _LABELS}
    found: dict[str, Any] = {name: cell for name, cell in cells.items() if cell}
    if "tags" in found:
        found["tags"] = tags_in(found["tags"])
    return found


def tags_in(cell: str) -> list[str]:
    return [tag.strip() for tag in cell.split(",") if tag.strip()]


def from_row(row: SheetRow) -> dict[str, Any]:
    """A row that someone typed: a case's keys as columns, and every other column as a variable."""
    fields = labels(row)
    variables = {name: cell for name, cell in row.cells.items() if folded(name) not in _NAMES}
    for name, cell in own_columns(row).items():
        if name in _LABELS or not (cell.strip() or name == "input"):
            continue
        value = json_cell(cell, name, row.where) if name in _JSON else cell
        if name.startswith("expect."):
            fields.setdefault("expect", {})[name.removeprefix("expect.")] = value
        else:
            fields[name] = value
    return fields | ({"vars": variables} if variables else {})
