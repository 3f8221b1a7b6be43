"""A route's checks, by what kind of route its cases show it to be."""

from collections.abc import Sequence
from dataclasses import dataclass

from regress_pipeline.errors import plural
from regress_pipeline.formats.yaml_writing import Commented
from regress_pipeline.model.case import Case
from regress_pipeline.workflows.init.inference.evidence import Evidence
from regress_pipeline.workflows.init.inference.json_checks import (
    field_comparison,
    is_json_route,
    json_checks,
    json_of,
)
from regress_pipeline.workflows.init.inference.safe_literals import Discretion
from regress_pipeline.workflows.init.inference.text_checks import (
    is_label_route,
    judge_suggestion,
    label_check,
    prose_checks,
)
from regress_pipeline.workflows.init.inference.tool_checks import tool_checks


@dataclass(frozen=True)
class Inferred:
    kind: str
    checks: list[Commented]

    @property
    def rows(self) -> list[str]:
        entries = (check.value for check in self.checks if not check.suggested)
        return list(dict.fromkeys(entry.get("name", entry["type"]) for entry in entries))


def infer_checks(cases: Sequence[Case], discretion: Discretion) -> Inferred:
    """`cases` are those of one route, drawn from logs."""
    replies = Evidence.of(cases, lambda case: [case.expect.output or ""])
    uses_tools = any(case.expect.tools or case.tools for case in cases)
    checks = list(tool_checks(cases, discretion)) if uses_tools else []
    if is_json_route(cases):
        checks += json_checks(cases, replies, discretion)
        return Inferred("tools, JSON" if uses_tools else "JSON", checks)
    if not (uses_tools or any(text.strip() for text in replies.values)):
        note = "The logs hold no reply on this route, so this check is a guess."
        return Inferred("no replies", [Commented({"type": "answered"}, note)])
    if toolless := [case for case in cases if not case.expect.tools]:
        answered = sum(bool((case.expect.output or "").strip()) for case in toolless)
        where = " where production called no tool" * uses_tools
        note = f"Replies with text{where}, as in {answered} of {plural(len(toolless), 'turn')}."
        checks.append(Commented({"type": "answered"}, note))
    if not uses_tools and is_label_route(replies):
        return Inferred("labels", [*checks, label_check(replies)])
    if (values := json_of(cases)).turns > 1:
        checks += [check for check in field_comparison(values, discretion) if not check.suggested]
    if any(replies.values):
        checks += prose_checks(replies)
    return Inferred("tools", checks) if uses_tools else Inferred("text", [*checks, judge_suggestion()])
