"""A drawn case's `vars`: the parts of its prompts that vary, where the route has a template for them."""

from collections.abc import Sequence

from regress_pipeline.config.project import Project
from regress_pipeline.model.case import UNMATCHED, Case
from regress_pipeline.model.templates import values_in
from regress_pipeline.storage.files import read_text


def with_variables(project: Project, cases: Sequence[Case], inherited: Sequence[Case]) -> list[Case]:
    """A case that a template cannot give back exactly is marked, and is then sent its own text."""
    fields = {case.id: case.as_json() for case in cases}
    for name in {case.route for case in cases}:
        route, own = project.config.route(name), [case for case in cases if case.route == name]
        file = route.system_file and read_text(project.resolve(route.system_file)).replace("\r\n", "\n")
        for key, template in (("system", file or route.system), ("prompt", route.prompt)):
            texts = {case.id: case.system if key == "system" else case.input for case in own}
            found = {case: values_in(template or "", text or "") for case, text in texts.items()}
            had = (case for case in inherited if case.route == name and case.vars)
            if not (
                any(found.values()) or any(f"{{{{{v}}}}}" in (template or "") for c in had for v in c.vars)
            ):
                continue
            for case, values in found.items():
                held = fields[case].get("vars", {})
                if values and all(held.get(variable, value) == value for variable, value in values.items()):
                    fields[case]["vars"] = held | values
                else:
                    fields[case].setdefault(UNMATCHED, []).append(key)
    return [Case.model_validate(fields[case.id]) for case in cases]
