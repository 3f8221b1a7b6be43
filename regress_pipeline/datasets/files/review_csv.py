"""The CSV that `regress export` writes, and which reads back as the very same cases.

An empty cell is a key that the case lacks. A value that plain text cannot tell, such as a number, an empty
text or one with a carriage return, stands as JSON after `json:`.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regress_pipeline.datasets.files.sheets import SheetRow, json_cell, tags_in
from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.csv_reading import folded
from regress_pipeline.formats.csv_writing import unguarded, write_csv
from regress_pipeline.model.case import Case

FORMAT = 1
EXCEL_CELL_LIMIT = 32_767

_VERSION = "regress_format"
_ORDER = (
    *("id", "route", "tags", "input", "vars", "expected_output", "expect", "checks", "history", "system"),
    *("tools", "input_attachments", "logged_turns", "prefix", "suffix", "provider_output", "extra"),
)
_GROUPS = ("vars", "expect", "extra")
_ALWAYS_JSON = ("checks", "history", "tools", "expect.tools", "expect.json", *_GROUPS)
_SPELLING = {folded(name): name for name in (*_ORDER, *_ALWAYS_JSON, "expect.output", _VERSION)}
_JSON = "json:"
_FRAGILE = re.compile(r"[\x00-\x08\x0b-\x1f]")
_COLUMN_NAME = re.compile(r"\w+(?:[ .-]\w+)*")


def write_review(path: Path, cases: Sequence[Case]) -> list[str]:
    """Writes the cases, and gives the ids of those with a cell too long for Excel."""
    columns: dict[str, int] = {"id": 0}
    rows = []
    for case in cases:
        rows.append({name: _cell(name, value) for name, value in _flattened(case, columns).items()})
    header = sorted(columns, key=lambda name: _ORDER.index(name.partition(".")[0]))
    write_csv(path, [*header, _VERSION], ([*(row.get(n, "") for n in header), str(FORMAT)] for row in rows))
    return [
        case.id
        for case, row in zip(cases, rows, strict=True)
        if any(len(cell.encode("utf-16-le", "replace")) // 2 >= EXCEL_CELL_LIMIT for cell in row.values())
    ]


def is_review(row: SheetRow) -> bool:
    return folded(_VERSION) in map(folded, row.cells)


def from_review(row: SheetRow) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    parts: dict[str, dict[str, Any]] = {}
    for typed, guarded in row.cells.items():
        name, cell = _SPELLING.get(folded(typed), typed), unguarded(guarded)
        group, dot, key = name.partition(".")
        if not cell.strip():
            continue
        if name == _VERSION:
            _require_format(cell.strip(), row.where)
        elif name in _ORDER:
            fields[name] = _value(name, cell, row.where)
        elif dot and group.casefold() in _GROUPS:
            parts.setdefault(group.casefold(), {})[key] = _value(name, cell, row.where)
        else:
            raise RegressError(
                f"{row.where}: the column {name!r} is not a key of a case. {suggest(name, _ORDER)} "
                f"For notes of your own, name it `extra.{name}`."
            )
    for group in _GROUPS:
        if not isinstance(fields.get(group, {}), dict):
            raise RegressError(f"{row.where}: the cell under `{group}` should be a JSON object. Mend it.")
        if group in parts:
            fields[group] = fields.get(group, {}) | parts[group]
    extra: dict[str, Any] = fields.pop("extra", {})
    return extra | fields


def _require_format(cell: str, where: str) -> None:
    """Refuses another format's row. A spreadsheet may write 1 as 1.0, or add the column up in a total."""
    if not re.fullmatch(rf"{FORMAT}([.,]0+)?", cell):
        raise RegressError(
            f"{where}: `{_VERSION}` is {cell[:40]!r}, and this release reads format {FORMAT}. "
            "Undo the change to that cell or row. If a later release wrote it, upgrade regress-pipeline."
        )


def _flattened(case: Case, columns: dict[str, int]) -> dict[str, Any]:
    """A case by column. A mapping gets one a key, if its keys can be column names and keep their order."""
    fields = {key: value for key, value in case.as_json().items() if key in Case.model_fields}
    if case.model_extra:
        fields["extra"] = case.model_extra
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        spread = {name: value}
        if name in _GROUPS and value and all(map(_COLUMN_NAME.fullmatch, value)):
            places = [columns.get(f"{name}.{key}", len(columns)) for key in value]
            if name != "vars" or places == sorted(places):
                spread = {f"{name}.{key}": inner for key, inner in value.items()}
        for column in spread:
            columns.setdefault(column, len(columns))
        flat |= spread
    return flat


def _cell(name: str, value: Any) -> str:
    if name in _ALWAYS_JSON:
        return jsontext.dumps(value)
    text = ", ".join(value) if name == "tags" else value
    plain = isinstance(text, str) and text.strip() and not (text.startswith(_JSON) or _FRAGILE.search(text))
    return str(text) if plain and _value(name, text, name) == value else _JSON + jsontext.dumps(value)


def _value(name: str, cell: str, where: str) -> Any:
    if name in _ALWAYS_JSON or cell.startswith(_JSON):
        return json_cell(cell.removeprefix(_JSON), name, where)
    return tags_in(cell) if name == "tags" else cell
