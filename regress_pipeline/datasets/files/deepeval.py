"""DeepEval's goldens, from JSON, JSON Lines or a row of CSV."""

from collections.abc import Iterable
from typing import Any

from regress_pipeline.datasets.files.documents import Draft
from regress_pipeline.datasets.files.sheets import json_cell
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.csv_reading import folded

_TELLING = (
    "actual_output",
    "retrieval_context",
    "tools_called",
    "expected_tools",
    "additional_metadata",
    "custom_column_key_values",
    "source_file",
)
_SHARED = ("id", "route", "tags", "input", "expected_output", "context", "name", "comments", "expectations")
_NAMES = {folded(name): name for name in (*_TELLING, *_SHARED)}
_FOLDED_TELLING = set(map(folded, _TELLING))


def is_golden(names: Iterable[str]) -> bool:
    """Whether the keys are DeepEval's. With only `input`, `expected_output` and `context`, it is our case."""
    return not _FOLDED_TELLING.isdisjoint(map(folded, names))


def refuse_conversation(names: Iterable[str], where: str) -> None:
    keys = set(map(folded, names))
    if "scenario" in keys and "input" not in keys and keys & {"turns", "expectedoutcome"}:
        raise RegressError(
            f"{where}: is a conversational golden, and its simulated user is not supported. "
            "Write each turn to test as a case with `history` and `input`."
        )


def from_golden(row: dict[str, Any], where: str) -> Draft:
    fields = {_NAMES.get(folded(key), key): value for key, value in row.items() if value is not None}
    for key in ("expectations", "additional_metadata", "custom_column_key_values"):
        if isinstance(text := fields.get(key), str) and text.lstrip().startswith('{"'):
            fields[key] = json_cell(text, key, where)
    if _says_something(fields.pop("expectations", None)):
        raise RegressError(
            f"{where}: a golden's `expectations` are not supported. Write them as `llm-rubric` checks."
        )
    for key in ("context", "retrieval_context"):
        if isinstance(fields.get(key), str):
            fields[key] = fields[key].split("|") if fields[key] else []
    if "tools_called" in fields:
        fields["tools_called"] = _calls(fields["tools_called"], "tools_called", where)
    if "expected_tools" in fields and isinstance(expect := fields.get("expect", {}), dict):
        fields["expect"] = {"tools": _calls(fields.pop("expected_tools"), "expected_tools", where)} | expect
    if isinstance(custom := fields.get("custom_column_key_values"), dict):
        fields.setdefault("vars", custom)
        del fields["custom_column_key_values"]
    return Draft(where, fields, may_repeat=True)


def _says_something(expectations: Any) -> bool:
    if isinstance(expectations, dict):
        return any(isinstance(value, list) and value for value in expectations.values())
    return bool(expectations)


def _calls(value: Any, key: str, where: str) -> list[Any]:
    if isinstance(value, str):
        listed = value.lstrip().startswith(("[", "{"))
        value = json_cell(value, key, where) if listed else [n for n in value.split(";") if n.strip()]
    return [_call(call) for call in (value if isinstance(value, list) else [value])]


def _call(call: Any) -> Any:
    if not isinstance(call, dict):
        return {"name": call.strip()} if isinstance(call, str) else call
    ours = {"name": "name", "inputparameters": "args", "args": "args", "output": "result", "result": "result"}
    return {ours[folded(k)]: value for k, value in call.items() if folded(k) in ours and value is not None}
