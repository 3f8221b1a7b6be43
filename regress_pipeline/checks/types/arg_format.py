from collections.abc import Iterator, Sequence

from pydantic import Field

from regress_pipeline.checks.check import PythonCheck
from regress_pipeline.checks.findings import broken_arguments, unknown_arguments
from regress_pipeline.checks.schemas import JsonSchema
from regress_pipeline.model.calls import named_arguments
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


class ArgFormat(PythonCheck):
    """Each argument named in `rules` fits its JSON Schema fragment, wherever a call has it."""

    type_name = "arg-format"
    reads_final_text = False

    rules: dict[str, JsonSchema] = Field(min_length=1)

    def applies(self, case: Case) -> bool:
        return case.expect.tools != []

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        for call in reply.tool_calls:
            if not isinstance(call.args, dict):
                yield broken_arguments(call)
            for name, schema in self.rules.items():
                for path, value in named_arguments(call, name):
                    yield from schema.violations(value, path, call.name)

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        return unknown_arguments(self.rules, cases)
