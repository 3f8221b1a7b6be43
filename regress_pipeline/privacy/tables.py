"""Labels that stand apart from their values: a table's header, and the key of a key-and-value pair."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_HEADERS = ("columns", "column_names", "columnNames", "headers", "header", "cols", "fields", "schema")
_PAIR_KEYS = ("key", "name", "field", "label", "attribute", "property", "column", "type", "k")
_PAIR_VALUES = ("value", "values", "val", "v")
_LONGEST_LABEL = 60


def header_in(table: dict[Any, Any]) -> list[str] | None:
    """Of an object that has its columns under one key, and its rows under another."""
    for columns in (table.get(key) for key in _HEADERS):
        if isinstance(columns, list) and columns:
            names = [column.get("name") if isinstance(column, dict) else column for column in columns]
            if all(map(_is_label, names)):
                return names  # type: ignore[return-value]
    return None


def label_in(pair: dict[Any, Any], key: Any) -> str | None:
    """Of the value in `{"key": "ssn", "value": ...}`."""
    if str(key).lower() not in _PAIR_VALUES:
        return None
    named = {str(name).lower(): value for name, value in pair.items()}
    return next(filter(_is_label, map(named.get, _PAIR_KEYS)), None)


def labels_of(rows: list[Any], header: list[str] | None) -> list[list[str]] | None:
    """The label of each cell, or "", if these are rows. Rows of two may as well be pairs, and get both."""
    if not rows or not all(isinstance(row, list) for row in rows):
        return None
    own_header = header is None and len(rows) > 1 and all(map(_is_label, rows[0]))
    names = rows[0] if own_header else header or []
    labels = []
    for number, row in enumerate(rows):
        above = names if len(row) == len(names) and (number or not own_header) else [""] * len(row)
        if len(row) == 2 and _is_label(row[0]) and not _is_telling(above[1]):
            above = [above[0], row[0]]
        labels.append(above)
    return labels


def _is_telling(column: str) -> bool:
    """Above the second of two columns, a value of the first pair says nothing, and nor does "value"."""
    words = (
        "ssn",
        "social",
        "phone",
        "tel",
        "mobile",
        "pass",
        "secret",
        "token",
        "key",
        "name",
        "birth",
        "dob",
    )
    return any(word in column.lower() for word in (*words, "card", "cvv", "cvc", "addr", "street"))


def _is_label(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= _LONGEST_LABEL and value[0].isalpha()


def tables_in(text: str) -> Iterator[list[list[str]]]:
    """Each run of lines that a comma, a semicolon, a tab or a bar cuts into equally many cells."""
    lines = text.split("\n")
    for delimiter in (mark for mark in ",;\t|" if len(lines) > 1 and text.count(mark) > 1):
        rows: list[list[str]] = []
        for line in [*lines, ""]:
            if delimiter in line and not line.strip("|-:+= \r"):
                continue  # The rule under a header.
            cells: list[str] = []
            with suppress(csv.Error):
                inner = line.strip(" |\r") if delimiter in line else ""
                cells = next(csv.reader([inner], delimiter=delimiter, skipinitialspace=True))
            if rows and len(cells) != len(rows[0]):
                yield from [rows] * (len(rows) > 1)
                rows = []
            if len(cells) > 1:
                rows.append([cell.strip(' *`\\"') for cell in cells])
