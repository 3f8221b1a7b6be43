from collections.abc import Iterator, Sequence

from pydantic import Field

from regress_pipeline.checks.check import PythonCheck
from regress_pipeline.checks.reasons import broken_arguments, joined, unknown_arguments
from regress_pipeline.checks.schemas import JsonSchema
from regress_pipeline.model.calls import named_arguments
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply


class ArgFormat(PythonCheck):
    """Each argument named in `rules` fits its JSON Schema fragment, wherever a call has it."""

    type_name = "arg-format"
    reads_final_text = False

    rules: dict[str, JsonSchema] = Field(min_length=1)

    def applies(self, case: Case) -> bool:
        return case.expect.tools != []

    def failure(self, case: Case, reply: Reply) -> str | None:
        return joined(fault for call in reply.tool_calls for fault in self._faults(call))

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        return unknown_arguments(self.rules, cases)

    def _faults(self, call: ToolCall) -> Iterator[str]:
        if not isinstance(call.args, dict):
            yield broken_arguments(call)
        for name, schema in self.rules.items():
            for path, value in named_arguments(call, name):
                yield from schema.violations(value, path)
