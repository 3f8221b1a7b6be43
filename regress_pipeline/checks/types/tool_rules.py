"""Rules on the calls in a reply, whatever the case expects."""

from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import Field, model_validator

from regress_pipeline.checks.check import PythonCheck, RouteCheck
from regress_pipeline.checks.findings import broken_arguments, unknown_arguments, unknown_tools
from regress_pipeline.checks.schemas import JsonSchema
from regress_pipeline.checks.tool_schemas import argument_schemas
from regress_pipeline.checks.values import Bounds, Terms
from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.model.actions import Compared
from regress_pipeline.model.calls import named_arguments
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


class _NamesTools(PythonCheck):
    reads_final_text = False

    value: Terms

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        return unknown_tools(self.value, cases)


class ToolRequired(_NamesTools):
    type_name = "tool-required"
    reads_content = True

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        called = [call.name for call in reply.tool_calls]
        if missing := [name for name in self.value if name not in called]:
            yield Finding("missing-call", f"did not call {', '.join(missing)}", missing, called)


class ToolForbidden(_NamesTools):
    type_name = "tool-forbidden"

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        called = [call.name for call in reply.tool_calls]
        if barred := [name for name in self.value if name in called]:
            yield Finding("forbidden-call", f"called {', '.join(barred)}, which is forbidden", barred, called)


class ToolOrder(_NamesTools):
    """The tools in `value` are all called, in that order. Other calls may come between."""

    type_name = "tool-order"
    reads_content = True

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        called = [call.name for call in reply.tool_calls]
        rest = iter(called)
        for place, name in enumerate(self.value):
            if name not in rest:
                after = f" after {self.value[place - 1]}" if place else ""
                sentence = f"did not call {name}{after}; called {', '.join(called) or 'no tool'}"
                yield Finding("call-order", sentence, self.value, called)
                return


class ToolCount(PythonCheck):
    """The number of calls, to `tool` or to any, is within `value`."""

    type_name = "tool-count"
    reads_final_text = False

    value: Bounds
    tool: str | None = None

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        calls = sum(self.tool in (None, call.name) for call in reply.tool_calls)
        made = plural(calls, "call") + ("" if self.tool is None else f" to {self.tool}")
        fewest, most = self.value.min, self.value.max
        if most is not None and calls > most:
            yield Finding("too-many-calls", f"{made}, at most {most} allowed", most, calls, tool=self.tool)
        elif fewest is not None and calls < fewest:
            yield Finding("too-few-calls", f"{made}, at least {fewest} needed", fewest, calls, tool=self.tool)

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        return unknown_tools([self.tool] if self.tool else [], cases)


class ArgFormat(PythonCheck, RouteCheck):
    """Each argument named in `rules` fits its JSON Schema fragment, wherever a call has it."""

    type_name = "arg-format"
    reads_final_text = False

    rules: dict[str, JsonSchema] = Field(default_factory=dict)
    declared: bool = False
    """Whether each argument must also fit what the offered tool's own schema says of it."""

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not (self.rules or self.declared):
            raise ValueError("has no `rules`. Add one, or `declared: true` to go by the tools' own schemas.")
        return self

    def applies(self, case: Case) -> bool:
        return case.expect.tools != []

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        compared = Compared(case, self._route, self._is_refereed)
        for call in compared.without_retried(reply.tool_calls):
            if not isinstance(call.args, dict):
                yield broken_arguments(call)
            elif self.declared:
                yield from self._against_its_tool(case, call)
            for name, schema in self.rules.items():
                for path, value in named_arguments(call, name):
                    yield from schema.violations(value, path, call.name)

    def _against_its_tool(self, case: Case, call: ToolCall) -> Iterator[Finding]:
        for tool in (tool for tool in case.offered(self._route) if tool.name == call.name):
            for name, schema in argument_schemas(jsontext.dumps(tool.parameters)).items():
                if name in call.args:
                    yield from schema.violations(call.args[name], (name,), call.name)

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        return unknown_arguments(self.rules, cases, self._route)
