"""A case's keys, from the columns that `columns` names, or else from those whose names say what they hold."""

from typing import Any

from regress_pipeline.datasets.files.documents import Draft
from regress_pipeline.datasets.files.sheets import json_cell, tags_in
from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats.csv_reading import folded
from regress_pipeline.logs.columns import usual_columns
from regress_pipeline.logs.formats.values import at


def with_columns(drafts: list[Draft], mapped: dict[str, str], *, prompted: bool) -> list[Draft]:
    """The drafts with those keys. The columns stay as variables too.

    Names count only where the cases could not be asked as they are: if `prompted`, variables stay just that.
    """
    can_be_asked = any("input" in d.fields or (prompted and d.fields.get("vars")) for d in drafts)
    if can_be_asked and not mapped:
        return drafts
    header = dict.fromkeys(name for draft in drafts for name in _cells(draft))
    for column in mapped.values():
        if drafts and all(_cell(draft, column) is None for draft in drafts):
            raise RegressError(
                f"{drafts[0].where}: has no column {column!r}, which `columns` names. "
                f"{suggest(column, header)}"
            )
    found = usual_columns(
        (name for name in header if name not in mapped.values()), "input", "expected_output"
    )
    if any(draft.fields.get("checks") or draft.fields.get("expect") for draft in drafts):
        found.pop("expected_output", None)
    columns = found | mapped if "input" in mapped or ("input" in found and not can_be_asked) else mapped
    return [_with_keys(draft, columns) for draft in drafts]


def _with_keys(draft: Draft, columns: dict[str, str]) -> Draft:
    values = {key: _value(draft, key, column) for key, column in columns.items()}
    return draft.updated({key: value for key, value in values.items() if value is not None})


def _cells(draft: Draft) -> dict[str, Any]:
    variables = draft.fields.get("vars")
    own = {key: value for key, value in draft.fields.items() if key != "vars"}
    return own | (variables if isinstance(variables, dict) else {})


def _cell(draft: Draft, column: str) -> Any:
    cells = _cells(draft)
    return next((v for name, v in cells.items() if folded(name) == folded(column)), at(cells, column))


def _value(draft: Draft, key: str, column: str) -> Any:
    value = _cell(draft, column)
    if not isinstance(value, str):
        return value
    if not value.strip():
        return None
    if key == "history":
        return json_cell(value, column, draft.where)
    return tags_in(value) if key == "tags" else value
