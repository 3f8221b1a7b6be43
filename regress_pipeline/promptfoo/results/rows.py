"""What `promptfoo eval -o` wrote, as rows of replies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AliasPath, Field

from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.jsonl import read_records, validated
from regress_pipeline.model.conversation import Record
from regress_pipeline.model.reply import Reply
from regress_pipeline.promptfoo.results.output import text_and_calls
from regress_pipeline.storage.files import read_text

_ERRORED = 2

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Tokens = Annotated[int, Field(ge=0, lt=2**63)]


class Heading(NamedTuple):
    """A column of promptfoo's table: one provider with one prompt."""

    number: int
    provider_id: str
    provider_label: str
    prompt_label: str


class Response(Record):
    output: Any = None
    error: Any = None
    cached: bool = False
    cost: Amount | None = None
    input_tokens: Tokens | None = Field(default=None, validation_alias=AliasPath("tokenUsage", "prompt"))
    output_tokens: Tokens | None = Field(default=None, validation_alias=AliasPath("tokenUsage", "completion"))


class Row(Record):
    provider_id: str = Field(validation_alias=AliasPath("provider", "id"))
    provider_label: str | None = Field(default=None, validation_alias=AliasPath("provider", "label"))
    prompt_label: str | None = Field(default=None, validation_alias=AliasPath("prompt", "label"))
    column: int = Field(default=0, alias="promptIdx")
    test: int = Field(default=0, alias="testIdx")
    vars: dict[str, Any] = Field(default_factory=dict)
    options: dict[str, Any] = Field(default_factory=dict, validation_alias=AliasPath("testCase", "options"))
    response: Response = Response()
    failure: int = Field(default=0, alias="failureReason")
    cost: Amount | None = None
    latency_ms: Amount | None = Field(default=None, alias="latencyMs")

    @property
    def heading(self) -> Heading:
        return Heading(self.column + 1, self.provider_id, self.provider_label or "", self.prompt_label or "")

    @property
    def affixes(self) -> tuple[str, str]:
        return jsontext.as_text(self.options.get("prefix")), jsontext.as_text(self.options.get("suffix"))

    def reply(self, source: str) -> Reply:
        response = self.response
        # The row's own `error` also holds a failed assertion's reason, so it does not tell.
        if self.failure == _ERRORED or response.error or response.output is None:
            return Reply(error=f"the call failed in promptfoo (testIdx {self.test}). Run it there again.")
        text, calls = text_and_calls(response.output)
        # promptfoo writes 0 for a price that it does not know, and for what a cached reply cost or used.
        cost = self.cost or None if response.cost is None else response.cost
        read, written = response.input_tokens, response.output_tokens
        if response.cached:
            return Reply(text, calls, None, cost or None, read or None, written or None, source=source)
        return Reply(text, calls, self.latency_ms, cost, read, written, source=source)


def read_rows(path: Path) -> list[Row] | None:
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
        return [row for _, row in read_records(path, Row)]
    rows = data.get("results")
    rows = rows.get("results") if isinstance(rows, dict) else rows
    if not isinstance(rows, list):
        return None
    return [validated(f"{path}: result {number}", row, Row) for number, row in enumerate(rows, 1)]


def headings_of(path: Path, rows: Sequence[Row]) -> list[Heading]:
    if not rows:
        raise RegressError(f"{path}: holds no results. Run `promptfoo eval -o` again.")
    return sorted({row.column: row.heading for row in reversed(rows)}.values())


def column_of(path: Path, rows: Sequence[Row], wanted: int | str | None) -> list[Row]:
    """The rows of one provider and prompt, named by either's label or by the column's number."""
    headings = headings_of(path, rows)
    fitting = [heading for heading in headings if wanted is None or wanted in heading]
    if len(fitting) == 1:
        return sorted((row for row in rows if row.column + 1 == fitting[0].number), key=lambda row: row.test)
    cause = f"`column: {wanted}` fits {len(fitting)} of its columns"
    choices = "".join(
        f"\n  {number}: {label or provider}, with the prompt {prompt[:70]!r}"
        for number, provider, label, prompt in headings
    )
    raise RegressError(
        f"{path}: {'holds several providers or prompts' if wanted is None else cause}. "
        f"Set the model's `column` to a number below, or to a provider or prompt that only one has:{choices}"
    )
