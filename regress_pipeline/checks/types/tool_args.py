from collections.abc import Iterator, Sequence

from pydantic import Field

from regress_pipeline.checks.check import PythonCheck
from regress_pipeline.checks.findings import broken_arguments, changed, unknown_arguments
from regress_pipeline.config.section import Texts
from regress_pipeline.model.calls import argument_differences
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


class ToolArgs(PythonCheck):
    """Each expected call pairs with an actual call of its own, in any order, with equal arguments."""

    type_name = "tool-args"
    reads_final_text = False

    free_text: Texts = Field(default_factory=list)

    def applies(self, case: Case) -> bool:
        return bool(case.expect.tools)

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        spare, unpaired = list(reply.tool_calls), []
        # Equal calls pair first, so that a near miss cannot take another call's partner.
        for expected in case.expect.tools or []:
            partner = self._closest(expected, spare)
            if partner is None or argument_differences(expected, spare[partner], self.free_text):
                if reply.unreached_round is None or (expected.round or 0) < reply.unreached_round:
                    unpaired.append(expected)
            else:
                del spare[partner]
        for expected in unpaired:
            name = expected.name
            if (partner := self._closest(expected, spare)) is None:
                called = [call.name for call in reply.tool_calls]
                yield Finding("missing-call", f"missing call to {name}", [name], called, tool=name)
            elif isinstance((actual := spare.pop(partner)).args, dict):
                yield from (changed(d, name) for d in argument_differences(expected, actual, self.free_text))
            else:
                yield broken_arguments(actual)

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        return unknown_arguments(self.free_text, cases)

    def _closest(self, expected: ToolCall, calls: list[ToolCall]) -> int | None:
        distances = {
            index: len(argument_differences(expected, call, self.free_text))
            for index, call in enumerate(calls)
            if call.name == expected.name
        }
        return min(distances, key=distances.__getitem__, default=None)
