from collections.abc import Iterator

from pydantic import field_validator

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.findings import in_text
from regress_pipeline.checks.patterns import pattern
from regress_pipeline.checks.values import Term
from regress_pipeline.formats.differences import clip, show
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


class Regex(PythonCheck, OnText):
    """The pattern in `value` is found in the output. DuckDB's engine has no lookaround."""

    type_name = "regex"

    value: Term

    @field_validator("value")
    @classmethod
    def _compiles(cls, value: str) -> str:
        return pattern(value).source

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        if not pattern(self.value).found_in(reply.output):
            sentence = f"{show(reply.output)} does not match {clip(self.value, 80)}"
            yield in_text("pattern", sentence, reply, self.value)
