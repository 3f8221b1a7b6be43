"""Checks that a reply does what its case expects, which is at first what production did."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, computed_field

from regress_pipeline.checks.check import OnText, PythonCheck, RouteCheck, SqlCheck
from regress_pipeline.checks.findings import (
    broken_arguments,
    changed,
    in_text,
    no_json,
    unknown_arguments,
    unknown_names,
    unknown_tools,
)
from regress_pipeline.config.section import Texts
from regress_pipeline.errors import RegressError, nearest
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import Difference, differences, show
from regress_pipeline.formats.equality import Allowance, Declared, Equality, Loosened, read_loosened
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.formats.paths import ABSENT, at_path, dotted, keys_of, split_path, walk
from regress_pipeline.model.actions import Compared
from regress_pipeline.model.calls import WRITTEN_CALL, CallMatcher, loosened_arguments
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply

_WRITTEN_CALL = re.compile(WRITTEN_CALL)


class _Comparison(RouteCheck):
    @property
    def compares(self) -> bool:
        return not self.negated


class _ComparesCalls(_Comparison):
    @property
    def _further_look_ups(self) -> list[str]:
        """With a referee, look-ups are either left out before the check sees them, or else are the answer."""
        return [] if self._is_refereed else self._route.read_only

    def on_actions(self, case: Case) -> Compared | None:
        compared = Compared(case, self._route, self._is_refereed)
        return compared if self.compares and compared.frees_the_path else None


class _ComparesValues(PythonCheck, _Comparison):
    reads_content = True

    loosen: Annotated[dict[str, list[Allowance]], BeforeValidator(read_loosened)] = Field(
        default_factory=dict
    )

    @cached_property
    def _in_json(self) -> Equality:
        return Equality(Declared.by(self._route.response_schema), self.loosen)


class ToolSet(SqlCheck, _ComparesCalls):
    """The expected tools are called, and no others but read-only ones. An empty list expects none."""

    type_name = "tool-set"
    reads_final_text = False

    sql = """
        with compared as (
            select
                subject,
                expected_tools,
                tool_names,
                if(len(expected_tools) = 0 and unreached_round is null, [], options ->> '$.read_only[*]')
                    as harmless,
                [t for t in tool_names if t in expected_tools or t not in harmless] as called,
                list_sort(list_distinct([t for t in called if t not in expected_tools])) as extra,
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
        actual: called
    }"""

    @computed_field
    def read_only(self) -> list[str]:
        return self._further_look_ups

    def applies(self, case: Case) -> bool:
        return case.expect.tools is not None and self.trusts(case)

    def reads(self, case: Case) -> bool:
        return bool(case.expect.tools) and not self.negated

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        offered = {tool.name for tool in self._route.tools or []}
        return unknown_tools([name for name in self._route.read_only if name not in offered], cases)


class ToolArgs(_ComparesValues, _ComparesCalls):
    """Calls to the expected tools pair off with the expected calls, in any order, with equal arguments."""

    type_name = "tool-args"
    reads_final_text = False

    free_text: Texts = Field(default_factory=list)

    @cached_property
    def _loosened(self) -> Loosened:
        return loosened_arguments(
            [{"type": self.type_name, "free_text": self.free_text, "loosen": self.loosen}]
        )

    def applies(self, case: Case) -> bool:
        return bool(case.expect.tools) and self.trusts(case)

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        matcher, wanted = CallMatcher(case.offered(self._route), self._loosened), case.expect.tools or []
        pairs, spare = matcher.pairs(wanted, reply.tool_calls)
        called = [call.name for call in reply.tool_calls]
        for expected, actual in pairs:
            name = expected.name
            if actual is None:
                unreached = reply.transcript.unreached_round
                if unreached is None or (expected.round or 0) < unreached:
                    yield Finding("missing-call", f"missing call to {name}", [name], called, tool=name)
            elif found := matcher.differences(expected, actual):
                whole = isinstance(actual.args, dict)
                yield from [changed(d, name) for d in found] if whole else [broken_arguments(actual)]
        counted = {call.name for call in wanted}.difference(self._further_look_ups)
        for call in spare:
            if call.name in counted:
                sentence = f"extra call to {call.name}: {show(call.args)}"
                yield Finding("extra-call", sentence, actual=call.args, tool=call.name)

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        return unknown_arguments([name for name in self._loosened if name], cases, self._route)


class Answered(PythonCheck, _Comparison):
    """Where no tool is expected, the reply has text, and that is not a tool call written out."""

    type_name = "answered"
    reads_final_text = False  # Calling a tool instead of answering is just what it is there to catch.

    def applies(self, case: Case) -> bool:
        return case.expect.tools == [] and self.trusts(case)

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        if _WRITTEN_CALL.search(reply.output) and not _WRITTEN_CALL.search(case.expected_text or ""):
            yield in_text("call-as-text", f"a tool call is written as text: {show(reply.output)}", reply)
        elif all(sign.isspace() or unicodedata.category(sign) == "Cf" for sign in reply.output):
            if called := [call.name for call in reply.tool_calls]:
                yield Finding("tool-for-answer", f"no text, called {', '.join(called)}", [], called)
            else:
                yield Finding("empty", "the reply is empty")


class Fields(_ComparesValues):
    """The fields listed in `value` equal production's."""

    type_name = "fields"

    value: Texts = Field(min_length=1)

    def applies(self, case: Case) -> bool:
        return case.expect.json_ is not None and self.trusts(case)

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        if reply.json is NO_JSON:
            yield no_json(reply)
            return
        expected = case.expect.json_value
        for name in self.value:
            before, after, path = at_path(expected, name), at_path(reply.json, name), split_path(name)
            if not jsontext.same(before, after):
                yield from map(changed, differences(before, after, path, self._in_json.at(*path)))

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        expected = [case.expect.json_value for case in cases]
        for name in self.value:
            if all(at_path(value, name) is ABSENT for value in expected):
                doubt = f"no case's `expect.json` has the field {name!r}."
                others = {key for value in expected if isinstance(value, dict) for key in value}
                if close := nearest(name, others - set(self.value)):  # A typo would pass every reply.
                    raise RegressError(f"{doubt} Did you mean {close!r}?")
                yield doubt
        if named := list(filter(None, self.loosen)):
            paths = {path for value in expected for path, _ in walk(value)}
            known = {dotted(form) for path in paths for form in (path, keys_of(path))}
            yield from unknown_names(named, known, "no case's `expect.json` has the field")


class Equals(_ComparesValues, OnText):
    """The output equals `value`, or else the case's `expect.output`. A value that is not text is JSON."""

    type_name = "equals"

    value: Any = None

    @property
    def compares(self) -> bool:
        return self.value is None and not self.negated

    @property
    def uses_expected_output(self) -> bool:
        return not self.negated and (self.value is None or self.field is None)

    def applies(self, case: Case) -> bool:
        return self.value is not None or self.trusts(case)

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        expected = case.expected_text if self.value is None else self.value
        if expected is None:
            raise RegressError(
                "nothing to compare with. Give the check a `value`, or the case `expect.output`."
            )
        actual = reply.output if isinstance(expected, str) else reply.json
        if actual is NO_JSON:
            yield no_json(reply)
        elif isinstance(expected, str) and not (self.field or self.loosen):  # Plain text is exact.
            yield from [changed(Difference((), expected, actual))] if expected != actual else []
        else:
            rules = self._in_json.at(*split_path(self.field)) if self.field else self._in_json
            yield from map(changed, differences(expected, actual, (), rules))
