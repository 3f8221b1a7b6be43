"""Newly drawn cases, set against their routes' prompts, so that each is asked as it was logged."""

from collections import Counter
from collections.abc import Sequence

from regress_pipeline.config.project import Project
from regress_pipeline.config.routes import Tool
from regress_pipeline.model.case import OUTDATED, UNMATCHED, Case, by_route, wording_hash
from regress_pipeline.model.templates import values_in
from regress_pipeline.storage.files import read_text


def fit(project: Project, cases: Sequence[Case], inherited: Sequence[Case]) -> None:
    """Gives the cases their variables and marks."""
    earlier = by_route(inherited)
    for name, own in by_route(cases).items():
        route, before = project.config.route(name), earlier.get(name, [])
        file = route.system_file and read_text(project.resolve(route.system_file)).replace("\r\n", "\n")
        for key, template in (("system", file or route.system), ("prompt", route.prompt)):
            _add_variables(key, template or "", own, before)
        _mark_outdated("system", file or route.system, own, before)
        _mark_outdated("tools", route.tools, own, before)


def _add_variables(key: str, template: str, cases: list[Case], before: list[Case]) -> None:
    """A case that does not fit the template exactly is marked."""
    found = [values_in(template, (case.system if key == "system" else case.input) or "") for case in cases]
    if not (any(found) or any(f"{{{{{v}}}}}" in template for case in before for v in case.vars)):
        return
    for case, values in zip(cases, found, strict=True):
        if values and all(case.vars.get(variable, value) == value for variable, value in values.items()):
            case.vars = case.vars | values
        else:
            setattr(case, UNMATCHED, [*getattr(case, UNMATCHED, []), key])


def _mark_outdated(
    key: str, configured: str | list[Tool] | None, cases: list[Case], before: list[Case]
) -> None:
    """What the earlier cases logged may still stand in regress.yaml, or in the baseline of record."""
    logged = Counter(wording_hash(wording) for case in before if (wording := getattr(case, key)))
    today = wording_hash(configured) if configured else None
    older = {hashed for hashed, count in logged.items() if hashed == today or 2 * count > len(before)}
    for case in cases:
        if (own := getattr(case, key)) and (outdated := older - {wording_hash(own)}):
            setattr(case, OUTDATED, [*getattr(case, OUTDATED, []), *sorted(outdated)])
