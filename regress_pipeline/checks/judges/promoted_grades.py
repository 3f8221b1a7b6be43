"""Judges' grades on the baselines of record. They are committed, so that no clone buys them again."""

from pydantic import BaseModel

from regress_pipeline.config.project import Project
from regress_pipeline.formats import jsontext
from regress_pipeline.storage.files import path_part, write_text
from regress_pipeline.storage.versions import read_stored

FORMAT = 2

Responses = dict[str, str]
"""A judge's reply, by a hash of the judge and of all that it was asked."""


class _StoredGrades(BaseModel, defer_build=True):
    format: int = FORMAT
    verdicts: Responses


def read_responses(project: Project) -> Responses:
    files = (
        read_stored(path, _StoredGrades, FORMAT) for path in sorted(project.verdicts_folder().glob("*.json"))
    )
    return {key: text for file in files if file for key, text in file.verdicts.items()}


def write_responses(project: Project, version: str, responses: Responses) -> bool:
    """Whether that changed anything."""
    path = project.verdicts_folder() / f"{path_part(version)}.json"
    old = read_stored(path, _StoredGrades, FORMAT)
    if responses == (old.verdicts if old else {}):
        return False
    stored = _StoredGrades(verdicts=dict(sorted(responses.items())))
    write_text(path, jsontext.dumps(stored.model_dump(), indent=0) + "\n")
    return True
