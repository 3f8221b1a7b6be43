"""A case rewritten so that it expects what a reply did. What it asks stays the same."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from regress_pipeline.checks.suite import Assignment
from regress_pipeline.checks.types.tool_args import ToolArgs
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.formats.paths import ABSENT, at_path
from regress_pipeline.model.calls import argument_differences
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.templates import is_template


def expecting(case: Case, reply: Reply, assignments: Sequence[Assignment]) -> Case:
    """Only what the case has an opinion on is replaced, so no check starts to apply to a new subject."""
    record = case.as_json()
    expect = dict(record.get("expect", {}))
    if case.expect.tools is not None and all(isinstance(call.args, dict) for call in reply.tool_calls):
        free_text = [name for a in assignments if isinstance(a.check, ToolArgs) for name in a.check.free_text]
        expect["tools"] = _calls(reply.tool_calls, case.expect.tools, free_text)
    parser = next((a.parser for a in assignments if a.parser), None)
    text, fault = parser(reply) if parser else (reply.output, None)
    if reply.stopped is None and fault is None:
        cleaned = replace(reply, output=text)
        if case.expect.json_ is not None and cleaned.json is not NO_JSON and cleaned.json is not None:
            expect["json"] = cleaned.json
        if case.expect.output is not None:
            expect["output"] = text
        if case.expected_output is not None:
            record["expected_output"] = text
        if case.checks:
            record["checks"] = [_own_check(entry, cleaned) for entry in case.checks]
    return Case.model_validate(record | ({"expect": expect} if expect else {}))


def _calls(made: list[ToolCall], logged: list[ToolCall], free_text: list[str]) -> list[dict[str, Any]]:
    """Each call keeps the result that the tool loop served it, so the loop replays from the store."""
    logged, calls = sorted(logged, key=lambda call: call.round or 0), []
    served: set[int] = set()
    for call in made:
        matches = [
            number
            for number, old in enumerate(logged)
            if old.name == call.name and not argument_differences(old, call, free_text)
        ]
        unused = [number for number in matches if number not in served]
        exact = [number for number in unused if jsontext.same(logged[number].args, call.args)]
        record = {"name": call.name, "args": call.args}
        for number in (exact or unused or matches[-1:])[:1]:
            served.add(number)
            record |= {"result": logged[number].result} if logged[number].has_result else {}
        calls.append(record | ({} if call.round is None else {"round": call.round}))
    return calls


def _own_check(entry: dict[str, Any], reply: Reply) -> dict[str, Any]:
    """A case's own `equals` holds its expected answer. Any other check is a rule, and stays."""
    old = entry.get("value")
    if entry.get("type") != "equals" or old is None or is_template(old):
        return entry
    new = reply.output if isinstance(old, str) else reply.json
    if entry.get("field") is not None:
        new = at_path(reply.json, entry["field"])
        new = jsontext.as_text(new) if isinstance(old, str) and new is not ABSENT else new
    if new is NO_JSON or new is ABSENT or new is None:
        return entry
    # A reply must not become a template or name a file.
    return entry if is_template(new) or "file://" in jsontext.as_text(new) else entry | {"value": new}
