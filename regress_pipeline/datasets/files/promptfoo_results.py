"""Reads what `promptfoo eval -o` wrote as recorded replies, and matches its rows to cases."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasPath, Field

from regress_pipeline.datasets.files.promptfoo_tests import is_reference, one_file, variable_text
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.jsonl import read_models, validated
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import Record, ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.templates import is_template, render
from regress_pipeline.model.transcript import Transcript
from regress_pipeline.storage.files import read_text

_ERRORED = 2

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Tokens = Annotated[int, Field(ge=0, lt=2**63)]

Variables = frozenset[tuple[str, str]]


class RowResponse(Record):
    output: Any = None
    error: Any = None
    cached: bool = False
    cost: Amount | None = None
    input_tokens: Tokens | None = Field(default=None, validation_alias=AliasPath("tokenUsage", "prompt"))
    output_tokens: Tokens | None = Field(default=None, validation_alias=AliasPath("tokenUsage", "completion"))


class ResultRow(Record):
    provider_id: str = Field(validation_alias=AliasPath("provider", "id"))
    provider_label: str | None = Field(default=None, validation_alias=AliasPath("provider", "label"))
    prompt_label: str | None = Field(default=None, validation_alias=AliasPath("prompt", "label"))
    column: int = Field(default=0, alias="promptIdx")
    test: int = Field(default=0, alias="testIdx")
    vars: dict[str, Any] = Field(default_factory=dict)
    options: dict[str, Any] = Field(default_factory=dict, validation_alias=AliasPath("testCase", "options"))
    response: RowResponse = Field(default_factory=RowResponse)
    failure: int = Field(default=0, alias="failureReason")
    cost: Amount | None = None
    latency_ms: Amount | None = Field(default=None, alias="latencyMs")

    @property
    def number(self) -> int:
        """Of its column in promptfoo's table, which is one provider with one prompt."""
        return self.column + 1

    @property
    def column_names(self) -> tuple[int | str | None, ...]:
        return self.number, self.provider_id, self.provider_label, self.prompt_label

    @property
    def affixes(self) -> tuple[str, str]:
        return jsontext.as_text(self.options.get("prefix")), jsontext.as_text(self.options.get("suffix"))

    def reply(self, source: str) -> Reply:
        response = self.response
        # The row's own `error` also holds a failed assertion's reason, so it does not tell.
        if self.failure == _ERRORED or response.error or response.output is None:
            return Reply(error=f"the call failed in promptfoo (testIdx {self.test}). Run it there again.")
        said = Transcript.of(*_text_and_calls(response.output))
        # promptfoo writes 0 for a price that it does not know, and for what a cached reply cost or used.
        cost = self.cost or None if response.cost is None else response.cost
        read, written = response.input_tokens, response.output_tokens
        if response.cached:
            return Reply(said, None, cost or None, read or None, written or None, source=source)
        return Reply(said, self.latency_ms, cost, read, written, source=source)


def read_rows(path: Path) -> list[ResultRow] | None:
    """The rows of a results file, in JSON or JSON Lines, or None if it is not promptfoo's."""
    text = read_text(path).lstrip()
    if not text or not ('"promptIdx"' in text or '"evalId"' in text or path.suffix.lower() == ".json"):
        return None
    first = text.partition("\n")[0].strip()
    in_lines = first.endswith("}") or path.suffix.lower() == ".jsonl"
    try:
        data = jsontext.loads(first if in_lines else text, nan_as_null=True)
    except jsontext.JsonError as error:
        if in_lines:
            return None
        raise RegressError(f"{path}: is not JSON ({error}). Write promptfoo's results again.") from None
    if not isinstance(data, dict) or "output" in data:
        return None
    if "promptIdx" in data:
        return [row for _, row in read_models(path, ResultRow)]
    rows = data.get("results")
    rows = rows.get("results") if isinstance(rows, dict) else rows
    if not isinstance(rows, list):
        return None
    return [validated(f"{path}: result {number}", row, ResultRow) for number, row in enumerate(rows, 1)]


def headings_of(path: Path, rows: Sequence[ResultRow]) -> list[ResultRow]:
    """The first row of each column."""
    if not rows:
        raise RegressError(f"{path}: holds no results. Run `promptfoo eval -o` again.")
    return sorted({row.column: row for row in reversed(rows)}.values(), key=lambda row: row.column)


def column_of(path: Path, rows: Sequence[ResultRow], wanted: int | str | None) -> list[ResultRow]:
    """The rows of one provider and prompt, named by either's label or by the column's number."""
    headings = headings_of(path, rows)
    fitting = [heading for heading in headings if wanted is None or wanted in heading.column_names]
    if len(fitting) == 1:
        return sorted((row for row in rows if row.column == fitting[0].column), key=lambda row: row.test)
    cause = f"`column: {wanted}` fits {len(fitting)} of its columns"
    choices = "".join(
        f"\n  {row.number}: {row.provider_label or row.provider_id}, "
        f"with the prompt {(row.prompt_label or '')[:70]!r}"
        for row in headings
    )
    raise RegressError(
        f"{path}: {'holds several providers or prompts' if wanted is None else cause}. "
        f"Set the model's `column` to a number below, or to a provider or prompt that only one has:{choices}"
    )


def rows_by_case(
    rows: Sequence[ResultRow], cases: Sequence[Case], folders: Sequence[Path]
) -> dict[str, list[ResultRow]]:
    """The rows that answer each case. Rows have no ids, so their variables decide.

    `defaultTest` adds variables, so a row may have more than its case if the match is still unique.
    """
    asked = {
        case.id: _comparable(({"input": case.input} if case.input else {}) | case.vars) for case in cases
    }
    known = set(asked.values())
    held = grouped((_spelling(row.vars, known, folders), row) for row in rows)
    found = {variables: held.pop(variables) for variables in known if variables in held}
    shapes = {frozenset(name for name, _ in variables) for variables in known - set(found)}
    for names in sorted(shapes, key=lambda names: (-len(names), sorted(names))):
        wider = grouped((frozenset(pair for pair in own if pair[0] in names), own) for own in held)
        for own in known - set(found):
            if own and len(own) == len(names) and len(wider[own]) == 1:
                found[own] = held.pop(wider[own][0])
    return {case.id: _with_its_affixes(found.get(asked[case.id], []), case) for case in cases}


def _spelling(variables: dict[str, Any], known: set[Variables], folders: Sequence[Path]) -> Variables:
    """A row's variables as its case has them. The row keeps a file's name, and templates unfilled."""
    if (as_kept := _comparable(variables)) in known:
        return as_kept
    variables = dict(variables)
    for name, value in variables.items():
        if is_reference(value):
            with suppress(RegressError):
                variables[name] = variable_text(one_file(value, folders, name))
    if (loaded := _comparable(variables)) in known:
        return loaded
    for name, value in variables.items():
        if isinstance(value, str) and is_template(value):
            with suppress(RegressError):
                variables[name] = render(value, variables)
    return filled if (filled := _comparable(variables)) in known else loaded


def _with_its_affixes(rows: list[ResultRow], case: Case) -> list[ResultRow]:
    """The rows with the case's prefix and suffix, as tests that differ only there ask different things."""
    if len({row.affixes for row in rows}) < 2:
        return rows
    return [row for row in rows if row.affixes == (case.prefix, case.suffix)]


def _comparable(variables: dict[str, Any]) -> Variables:
    """Variables in a form that can be matched: trimmed, as text, and without the empty ones."""
    return frozenset((name.strip(), text) for name, value in variables.items() if (text := _plain(value)))


def _plain(value: Any) -> str:
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return jsontext.as_text(whole).replace("\r\n", "\n").strip()


def _text_and_calls(output: Any) -> tuple[str, list[ToolCall]]:
    """An output's text and its tool calls, which promptfoo keeps inside it in each vendor's own shape."""
    if isinstance(output, str):
        # Anthropic's blocks and the items of Responses each stand on a line, as JSON.
        lines = [(line, _call_in(line)) for line in output.split("\n")]
        if calls := [call for _, call in lines if call]:
            return "\n".join(line for line, call in lines if not call).strip(), calls
        return output, []
    text, items = "", output if isinstance(output, list) else [output]
    if isinstance(output, dict) and output.get("role") == "assistant":
        text = jsontext.as_text(output.get("content"))
        items = output.get("tool_calls") or [output.get("function_call")]
    found = [_call(item) for item in items] if isinstance(items, list) else []
    if found and all(found):
        return text, [call for call in found if call]
    # As JavaScript writes it, since that is the text which promptfoo's assertions saw.
    return json.dumps(output, ensure_ascii=False, separators=(",", ":")), []


def _call_in(line: str) -> ToolCall | None:
    item = jsontext.loads_or(line, {}) if line.startswith("{") else {}
    return _call(item) if item.get("type") in ("tool_use", "function_call") else None


def _call(item: Any) -> ToolCall | None:
    if not isinstance(item, dict):
        return None
    legacy = item.keys() == {"name", "arguments"} and isinstance(item["arguments"], str)
    if legacy or item.get("type") in ("tool_use", "function_call"):
        call: Any = item
    else:
        call = item.get("function") or item.get("functionCall")
    if not (isinstance(call, dict) and isinstance(call.get("name"), str) and call["name"]):
        return None
    arguments: Any = next((call[key] for key in ("arguments", "input", "args") if key in call), {})
    return ToolCall(name=call["name"], args=arguments)
