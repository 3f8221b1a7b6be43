"""Newly drawn cases, set against their routes' prompts, so that each is asked as it was logged."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from regress_pipeline.config.project import Project
from regress_pipeline.config.routes import Tool
from regress_pipeline.model.case import OUTDATED, UNMATCHED, Case, by_route, wording_hash
from regress_pipeline.model.templates import values_in
from regress_pipeline.storage.files import read_text

_Fields = dict[str, dict[str, Any]]
"""By case."""


def fitted(project: Project, cases: Sequence[Case], inherited: Sequence[Case]) -> list[Case]:
    fields, earlier = {case.id: case.as_json() for case in cases}, by_route(inherited)
    for name, own in by_route(cases).items():
        route, before = project.config.route(name), earlier.get(name, [])
        file = route.system_file and read_text(project.resolve(route.system_file)).replace("\r\n", "\n")
        for key, template in (("system", file or route.system), ("prompt", route.prompt)):
            _add_variables(fields, key, template or "", own, before)
        _mark_outdated(fields, "system", file or route.system, own, before)
        _mark_outdated(fields, "tools", route.tools, own, before)
    return [Case.model_validate(fields[case.id]) for case in cases]


def _add_variables(fields: _Fields, key: str, template: str, cases: list[Case], before: list[Case]) -> None:
    """A case that does not fit the template exactly is marked."""
    found = {c.id: values_in(template, (c.system if key == "system" else c.input) or "") for c in cases}
    if not (any(found.values()) or any(f"{{{{{v}}}}}" in template for case in before for v in case.vars)):
        return
    for case, values in found.items():
        held = fields[case].get("vars", {})
        if values and all(held.get(variable, value) == value for variable, value in values.items()):
            fields[case]["vars"] = held | values
        else:
            fields[case].setdefault(UNMATCHED, []).append(key)


def _mark_outdated(
    fields: _Fields, key: str, configured: str | list[Tool] | None, cases: list[Case], before: list[Case]
) -> None:
    """What the earlier cases logged may still stand in regress.yaml, or in the baseline of record."""
    logged = Counter(wording_hash(wording) for case in before if (wording := getattr(case, key)))
    today = wording_hash(configured) if configured else None
    older = {hashed for hashed, count in logged.items() if hashed == today or 2 * count > len(before)}
    for case in cases:
        if (own := getattr(case, key)) and (outdated := older - {wording_hash(own)}):
            fields[case.id].setdefault(OUTDATED, []).extend(sorted(outdated))
