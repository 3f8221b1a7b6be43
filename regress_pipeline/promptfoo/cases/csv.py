"""A row of promptfoo's CSV as the test that it stands for."""

import re
from collections.abc import Callable
from typing import Any

from regress_pipeline.datasets.files.sheets import SheetRow
from regress_pipeline.errors import RegressError, nearest
from regress_pipeline.formats.csv_reading import folded
from regress_pipeline.promptfoo.cases.assertions import ALIASES, SUPPORTED, UNSUPPORTED
from regress_pipeline.promptfoo.cases.files import JAVASCRIPT, is_reference, suffix_of

Warn = Callable[[str], None]

_PLAIN = ("description", "prefix", "suffix", "providerOutput", "metric", "threshold")
_SPECIAL = ("__expected", "__metadata", "__config", *(f"__{n}" for n in _PLAIN))
_OLD_NAMES = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}
_TYPES = sorted({*SUPPORTED, *UNSUPPORTED, *ALIASES} - {"assert-set"}, key=len, reverse=True)
_TYPED = re.compile(rf"((?:not-)?(?:{'|'.join(_TYPES)}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_LOOKS_TYPED = re.compile(r"(?:not[-_ ])?([a-z][a-z_ -]{2,30}?)\s*(?:\([\d.,]+\))?\s*:", re.IGNORECASE)
_THRESHOLDS = {"similar": 0.8, "levenshtein": 0.75, "latency": 0.75, "cost": 0.75}
_NUMBER = re.compile(r"\d{0,15}[.,]?\d{1,15}([eE][+-]?\d{1,2})?")
_CONFIG = re.compile(r"__config:(__expected\d*):(.*)", re.IGNORECASE)


def is_promptfoo(row: SheetRow) -> bool:
    return any(map(_special_like, row.cells))


def _special_like(name: str) -> str | None:
    """The special column that a name is, or is a slip for. Taken as a variable, its checks would be lost."""
    if name.startswith("__"):
        return (
            "__expected"
            if name.casefold().startswith("__expected")
            else nearest(name.partition(":")[0], _SPECIAL)
        )
    return next((s for s in _SPECIAL if f"_{name.casefold()}".rstrip("0123456789") == s.casefold()), None)


def row_as_test(row: SheetRow, warn: Warn) -> dict[str, Any]:
    variables: dict[str, str] = {}
    metadata: dict[str, Any] = {}
    plain: dict[str, str] = {}
    asserted: dict[str, dict[str, Any]] = {}
    thresholds: dict[str, float] = {}
    for name, cell in row.cells.items():
        lowered, filled = name.casefold(), bool(cell.strip())
        if lowered.startswith("__expected"):
            if filled:
                asserted[name] = _assertion(cell.strip(), row.where, warn)
        elif lowered.startswith("__metadata:"):
            key = name.partition(":")[2].strip()
            if filled:
                metadata[key.removesuffix("[]")] = _listed(cell) if key.endswith("[]") else cell
        elif (config := _CONFIG.fullmatch(lowered)) and config[2] == "threshold":
            if filled:
                thresholds[config[1]] = _number(cell, name, row.where)
        elif own := next((n for n in _PLAIN if name[:2] == "__" and folded(name) == folded(n)), None):
            if filled:
                plain[own] = cell
        elif close := _special_like(name):
            meant = close + {"__metadata": ":KEY", "__config": ":__expected:threshold"}.get(close, "")
            raise RegressError(f"{row.where}: the column {name!r} is not supported. Did you mean {meant!r}?")
        else:
            variables["input" if lowered == "input" and "input" not in row.cells else name] = cell
    for column, threshold in thresholds.items():
        if target := _configured(column, row):
            asserted.get(target, {})["threshold"] = threshold
        else:
            raise RegressError(f"{row.where}: a `__config` column names {column}, which is not a column.")
    test = {
        "vars": variables,
        "assert": [assertion | {"metric": plain.get("metric")} for assertion in asserted.values()],
        "metadata": metadata,
        "options": {key: plain.get(key) for key in ("prefix", "suffix")},
        "description": plain.get("description"),
        "providerOutput": plain.get("providerOutput"),
    }
    if "threshold" in plain:
        return test | {"threshold": _number(plain["threshold"], "__threshold", row.where)}
    return test


def _configured(column: str, row: SheetRow) -> str | None:
    """The column of that name, or else the assertion column of that number."""
    columns = [name for name in row.cells if name.casefold().startswith("__expected")]
    number = int(column.removeprefix("__expected")[:9] or 1)
    named = [name for name in columns if name.casefold() == column] or columns[number - 1 : number]
    return named[0] if named else None


def _assertion(cell: str, where: str, warn: Warn) -> dict[str, Any]:
    old, colon, rest = cell.partition(":")
    if colon and old in _OLD_NAMES:
        return {"type": _OLD_NAMES[old], "value": rest.strip()}
    if is_reference(cell) and suffix_of(cell) in (".py", *JAVASCRIPT):
        return {"type": "python" if suffix_of(cell) == ".py" else "javascript", "value": cell}
    if typed := _TYPED.fullmatch(cell):
        value = None if typed[3] is None else typed[3].strip()
        kind = typed[1].removeprefix("not-")
        return {
            "type": typed[1],
            "value": value if value or kind == "equals" else None,
            "threshold": float(typed[2]) if typed[2] else _THRESHOLDS.get(kind),
        }
    start = _LOOKS_TYPED.match(cell)
    if start and (close := nearest(start[1], SUPPORTED | {"javascript"})):
        warn(
            f"{where}: {start[0]!r} is not an assertion type, so the reply must equal the whole cell. "
            f"Did you mean {close!r}? If not, put `equals:` in front."
        )
    return {"type": "equals", "value": cell}


def _listed(cell: str) -> list[str]:
    return [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", cell) if item.strip()]


def _number(cell: str, column: str, where: str) -> float:
    """A decimal comma is read as one, unless it could as well set off thousands."""
    text = cell.strip()
    if not _NUMBER.fullmatch(text) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise RegressError(f"{where}: `{column}` is {text[:40]!r}. Write a plain number, such as 0.8.")
    return float(text.replace(",", "."))
