from collections.abc import Iterator, Sequence

from pydantic import Field

from regress_pipeline.checks.check import PythonCheck
from regress_pipeline.checks.reasons import broken_arguments, joined, unknown_arguments
from regress_pipeline.config.section import Texts
from regress_pipeline.model.calls import argument_differences
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply


class ToolArgs(PythonCheck):
    """Each expected call pairs with an actual call of its own, in any order, with equal arguments."""

    type_name = "tool-args"
    reads_final_text = False

    free_text: Texts = Field(default_factory=list)

    def applies(self, case: Case) -> bool:
        return bool(case.expect.tools)

    def failure(self, case: Case, reply: Reply) -> str | None:
        spare, unpaired = list(reply.tool_calls), []
        # Equal calls pair first, so that a near miss cannot take another call's partner.
        for expected in case.expect.tools or []:
            partner = self._closest(expected, spare)
            if partner is None or argument_differences(expected, spare[partner], self.free_text):
                if reply.unreached_round is None or (expected.round or 0) < reply.unreached_round:
                    unpaired.append(expected)
            else:
                del spare[partner]
        return joined(fault for expected in unpaired for fault in self._faults(expected, spare))

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        return unknown_arguments(self.free_text, cases)

    def _closest(self, expected: ToolCall, calls: list[ToolCall]) -> int | None:
        distances = {
            index: len(argument_differences(expected, call, self.free_text))
            for index, call in enumerate(calls)
            if call.name == expected.name
        }
        return min(distances, key=distances.__getitem__, default=None)

    def _faults(self, expected: ToolCall, spare: list[ToolCall]) -> Sequence[object]:
        partner = self._closest(expected, spare)
        if partner is None:
            return [f"missing call to {expected.name}"]
        actual = spare.pop(partner)
        if not isinstance(actual.args, dict):
            return [broken_arguments(actual)]
        return argument_differences(expected, actual, self.free_text)
