"""The columns of a log or a dataset whose names say what they hold."""

from collections.abc import Iterable

from regress_pipeline.formats.csv_reading import folded

_OUTPUTS = "output answer response completion reply assistant_message bot_response"
_NAMES = {
    "input": "input question prompt user_message user_input user_query query message",
    "output": _OUTPUTS,
    "expected_output": "expected_output expected expected_answer expected_response ground_truth truth "
    f"reference reference_answer correct_answer gold_answer ideal target {_OUTPUTS}",
    "ts": "ts timestamp created_at",
    "system": "system system_prompt system_message",
    "model": "model model_name",
}
USUAL = {field: list(map(folded, names.split())) for field, names in _NAMES.items()}
"""For each field, the likeliest name first."""


def usual_columns(header: Iterable[str], *fields: str) -> dict[str, str]:
    """The column of each of the fields that has one."""
    spelt = {folded(name): name for name in header}
    found = {field: next((spelt[name] for name in USUAL[field] if name in spelt), None) for field in fields}
    return {field: column for field, column in found.items() if column}
