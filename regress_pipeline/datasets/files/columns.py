"""A case's keys, from the columns that `columns` names, or else from those whose names say what they hold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from regress_pipeline.datasets.files.documents import Draft
from regress_pipeline.datasets.files.sheets import json_cell, tags_in
from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats.csv_reading import folded
from regress_pipeline.logs.columns import usual_columns
from regress_pipeline.logs.formats.values import at


@dataclass(frozen=True)
class Columns:
    mapped: dict[str, str]
    in_prompts: set[str] | None
    """The variables that prompts name, or None if any may be in use."""

    def applied(self, drafts: list[Draft]) -> Iterator[Draft]:
        """The drafts with those keys. The columns stay as variables too."""
        if not self.mapped and any("input" in draft.fields for draft in drafts):
            yield from drafts
            return
        header = {name: None for draft in drafts for name in _cells(draft)}
        columns = self._found(drafts, header) | self.mapped
        for column in self.mapped.values():
            if drafts and all(_cell(draft, column) is None for draft in drafts):
                raise RegressError(
                    f"{drafts[0].where}: has no column {column!r}, which `columns` names. "
                    f"{suggest(column, header)}"
                )
        for draft in drafts:
            found = {key: _value(draft, key, column) for key, column in columns.items()}
            yield replace(draft, fields=draft.fields | {k: v for k, v in found.items() if v is not None})

    def _found(self, drafts: list[Draft], header: dict[str, None]) -> dict[str, str]:
        """Only where the cases could not be asked as they are, so a prompt's variables stay just that."""
        may_be_prompted = self.in_prompts is None or bool(self.in_prompts - {"input"})
        has_input = any("input" in draft.fields for draft in drafts)
        if "input" not in self.mapped and (
            has_input or (may_be_prompted and any(draft.fields.get("vars") for draft in drafts))
        ):
            return {}
        free = [name for name in header if name not in self.mapped.values()]
        found = usual_columns(free, "input", "expected_output")
        if any(draft.fields.get("checks") or draft.fields.get("expect") for draft in drafts):
            found.pop("expected_output", None)
        return found if "input" in found | self.mapped else {}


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
