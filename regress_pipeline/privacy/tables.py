"""Labels that stand apart from their values: a table's header, a pair's key, and an element's tag."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_HEADERS = ("columns", "column_names", "columnNames", "headers", "header", "cols", "fields", "schema")
_PAIR_KEYS = ("key", "name", "field", "label", "attribute", "property", "column", "type", "k")
_PAIR_VALUES = ("value", "values", "val", "v")
_LONGEST_LABEL = 60
_SAYS_NOTHING = re.compile(r"\d+|values?|line[ _]?\d?", re.IGNORECASE)
_TELLING = re.compile(
    "ssn|social|phone|tel|mobile|pass|secret|token|key|name|birth|dob|card|cvv|cvc|addr|street"
)
"""A header that says what its column holds, as "value" or the first pair's value does not."""
_ELEMENT = re.compile(
    r"<(?:\w{1,20}:)?(?P<label>[\w-]{1,60})(?: [^<>]{0,200})?>\s{0,40}(?P<value>[^<>\n]{1,200})\s{0,40}</"
)
_LINE = re.compile(
    r"^[ \t*-]{0,20}(?P<label>[A-Za-z][\w -]{0,40})[*]{0,2} ?[:=][ *]{0,3}(?P<value>.{1,40})$", re.MULTILINE
)
_HTML_ROW = re.compile(r"<tr\b", re.IGNORECASE)
_HTML_CELL = re.compile(
    r"<t[dh]\b[^<>]{0,200}>(?:\s{0,40}<(?!/?t[dhr]\b)[^<>]{0,200}>){0,3}([^<>]*)", re.IGNORECASE
)


def header_in(table: dict[Any, Any]) -> list[str] | None:
    """The header of an object that has its columns under one key, and its rows under another."""
    for columns in (table.get(key) for key in _HEADERS):
        if isinstance(columns, list) and columns:
            names = [column.get("name") if isinstance(column, dict) else column for column in columns]
            if all(map(_is_label, names)):
                return names  # type: ignore[return-value]
    return None


def label_in(pair: dict[Any, Any], key: Any) -> str | None:
    """The label of the value in `{"key": "ssn", "value": ...}`."""
    if str(key).lower() not in _PAIR_VALUES:
        return None
    named = {str(name).lower(): value for name, value in pair.items()}
    return next(filter(_is_label, map(named.get, _PAIR_KEYS)), None)


def says_nothing(key: Any) -> bool:
    """Whether a key is no label, as a row's number in pandas' JSON is not. The key above it then is."""
    return bool(_SAYS_NOTHING.fullmatch(str(key)))


def labelled_in(text: str) -> Iterator[tuple[str, int, str]]:
    """Labels, each with where its value starts and that value: XML elements, and lines such as YAML's.

    A line in ASCII is left to the detectors, which can tell a value from a sentence.
    """
    lines = () if text.isascii() else (m for m in _LINE.finditer(text) if not m["value"].isascii())
    for match in [*(_ELEMENT.finditer(text) if "</" in text else ()), *lines]:
        if value := match["value"].rstrip():
            yield match["label"].replace("-", " "), match.start("value"), value


def labels_of(rows: list[Any], header: list[str] | None) -> list[list[str]] | None:
    """The label of each cell, or "", if these are rows. Rows of two may as well be pairs, and get both."""
    if not rows or not all(isinstance(row, list) for row in rows):
        return None
    own_header = header is None and len(rows) > 1 and all(map(_is_label, rows[0]))
    names = rows[0] if own_header else header or []
    labels = []
    for number, row in enumerate(rows):
        above = names if len(row) == len(names) and (number or not own_header) else [""] * len(row)
        if len(row) == 2 and _is_label(row[0]) and not _TELLING.search(above[1].lower()):
            above = [above[0], row[0]]
        labels.append(above)
    return labels


def _is_label(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= _LONGEST_LABEL and value[0].isalpha()


def tables_in(text: str) -> Iterator[list[list[str]]]:
    """HTML's tables, and each run of lines that a comma, a semicolon, a tab or a bar cuts alike."""
    for table in text.split("</table>") if "</tr>" in text else ():
        found = ([cell.strip() for cell in _HTML_CELL.findall(row)] for row in _HTML_ROW.split(table)[1:])
        yield from filter(None, [list(filter(None, found))])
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
