"""Judges' verdicts on the baselines of record. They are committed, so that no clone buys them again."""

from regress_pipeline.config.project import Project
from regress_pipeline.formats import jsontext
from regress_pipeline.storage.files import path_part, write_text
from regress_pipeline.storage.versions import read_versioned

FORMAT = 1

Verdicts = dict[str, str]
"""A judge's reply, by a hash of the judge and of all that it was asked."""


def read_verdicts(project: Project) -> Verdicts:
    files = (read_versioned(path, FORMAT) for path in sorted(project.verdicts_folder().glob("*.json")))
    return {key: text for file in files if file for key, text in file["verdicts"].items()}


def write_verdicts(project: Project, version: str, verdicts: Verdicts) -> bool:
    """Whether that changed anything."""
    path = project.verdicts_folder() / f"{path_part(version)}.json"
    if verdicts == (read_versioned(path, FORMAT) or {}).get("verdicts", {}):
        return False
    stored = {"format": FORMAT, "verdicts": dict(sorted(verdicts.items()))}
    write_text(path, jsontext.dumps(stored, indent=0) + "\n")
    return True
