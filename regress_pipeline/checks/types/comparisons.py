"""Checks that a reply does what its case expects, which is at first what production did."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field

from regress_pipeline.checks.check import OnText, PythonCheck, SqlCheck
from regress_pipeline.checks.findings import broken_arguments, changed, no_json, unknown_arguments
from regress_pipeline.config.section import Texts
from regress_pipeline.errors import RegressError, nearest
from regress_pipeline.formats.differences import differences
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.formats.paths import ABSENT, at_path, split_path
from regress_pipeline.model.calls import argument_differences
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


class ToolSet(SqlCheck):
    """The same set of tool names is called as expected; an empty list expects none."""

    type_name = "tool-set"
    reads_final_text = False

    sql = """
        with compared as (
            select
                subject,
                expected_tools,
                tool_names,
                list_sort(list_distinct([t for t in tool_names if t not in expected_tools])) as extra,
                list_sort(list_distinct([t for t in expected_tools if t not in tool_names])) as missing
            from subjects
        )
        select
            *,
            len(extra) + len(missing) = 0 as passed,
            case
                when len(expected_tools) = 0 then 'expected no tool, called ' || array_to_string(extra, ', ')
                else array_to_string(
                    ['extra tool ' || t for t in extra] || ['missing tool ' || t for t in missing], '; '
                )
            end as reason
        from compared
    """
    finding = """{
        kind: case
            when len(expected_tools) = 0 then 'tool-for-answer'
            when len(tool_names) = 0 then 'no-tool-called'
            when len(extra) = 0 then 'tool-dropped'
            when len(missing) = 0 then 'tool-added'
            else 'tool-swapped'
        end,
        expected: expected_tools,
        actual: tool_names
    }"""

    def applies(self, case: Case) -> bool:
        return case.expect.tools is not None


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


class Answered(SqlCheck):
    """Where no tool is expected, the reply has text."""

    type_name = "answered"
    reads_final_text = False  # Calling a tool instead of answering is just what it is there to catch.

    sql = r"""
        select
            subject,
            tool_names,
            regexp_matches(text, '[^\s\pZ\p{Cf}]') as passed,
            case
                when len(tool_names) > 0 then 'no text, called ' || array_to_string(tool_names, ', ')
                else 'the reply is empty'
            end as reason
        from subjects
    """
    finding = """
        case
            when len(tool_names) > 0 then to_json({kind: 'tool-for-answer', expected: [], actual: tool_names})
            else to_json({kind: 'empty'})
        end
    """

    def applies(self, case: Case) -> bool:
        return case.expect.tools == []


class Fields(PythonCheck):
    """The fields listed in `value` equal production's."""

    type_name = "fields"

    value: Texts = Field(min_length=1)

    def applies(self, case: Case) -> bool:
        return case.expect.json_ is not None

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        if reply.json is NO_JSON:
            yield no_json(reply)
            return
        expected = case.expect.json_value
        for name in self.value:
            for difference in differences(
                at_path(expected, name), at_path(reply.json, name), split_path(name)
            ):
                yield changed(difference)

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        expected = [case.expect.json_value for case in cases]
        for name in self.value:
            if all(at_path(value, name) is ABSENT for value in expected):
                doubt = f"no case's `expect.json` has the field {name!r}."
                others = {key for value in expected if isinstance(value, dict) for key in value}
                if close := nearest(name, others - set(self.value)):  # A typo would pass every reply.
                    raise RegressError(f"{doubt} Did you mean {close!r}?")
                yield doubt


class Equals(PythonCheck, OnText):
    """The output equals `value`, or else the case's `expect.output`. A value that is not text is JSON."""

    type_name = "equals"

    value: Any = None

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        expected = case.expected_text if self.value is None else self.value
        if expected is None:
            raise RegressError(
                "nothing to compare with. Give the check a `value`, or the case `expect.output`."
            )
        actual = reply.output if isinstance(expected, str) else reply.json
        yield from [no_json(reply)] if actual is NO_JSON else map(changed, differences(expected, actual))
