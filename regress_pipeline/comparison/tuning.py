"""The cases on which `regress fix` tuned a model's prompt."""

from pydantic import BaseModel

from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError
from regress_pipeline.storage.versions import read_stored

FORMAT = 1


class TunedOn(BaseModel, defer_build=True):
    format: int = FORMAT
    cases: list[str]


def tuned_on(project: Project, model: str, route: str) -> set[str]:
    override = project.config.models[model].routes.get(route) if model in project.config.models else None
    if not (override and override.tuned_on):
        return set()
    if (stored := read_stored(path := project.resolve(override.tuned_on), TunedOn, FORMAT)) is None:
        raise RegressError(f"{path}: is missing. Restore it, or remove `tuned_on` from models.{model}.")
    return set(stored.cases)
