"""The versions that `regress accept` makes: each extends another with a file of the cases it changed."""

import re

from regress_pipeline.config.project import Project, read_project
from regress_pipeline.datasets.casefile import cases_text, read_cases
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.datasets.versions.golden_set import case_hashes
from regress_pipeline.errors import RegressError
from regress_pipeline.model.case import Case
from regress_pipeline.storage.files import path_part, write_text

_NUMBERED = re.compile(r"(v?(?:\d+\.)*|.*\.)(\d+)")


def accepted_file(version: str) -> str:
    return f"data/datasets/accepted-{path_part(version)}.jsonl"


def accepted_from(project: Project, version: str) -> str | None:
    """The version that this one was accepted from, if that is how it was made."""
    dataset = project.config.datasets[version]
    return dataset.extends if dataset.file == accepted_file(version) else None


def latest_accepted(project: Project, version: str) -> str:
    """The end of the line of acceptances that starts at a version, so that one does not undo another."""
    children = [name for name in project.config.datasets if accepted_from(project, name) == version]
    return latest_accepted(project, children[-1]) if children else version


def add_accepted(project: Project, base: str, cases: list[Case], reason: str) -> str:
    """Write and build the version, and give its name. regress.yaml changes only once its file is sound."""
    from regress_pipeline.formats.yaml_writing import YamlEditor

    version = next_version(project, base)
    file = accepted_file(version)
    editor = YamlEditor(project.source.path)
    editor.set(("datasets", version), {"extends": base, "file": file, "note": reason}, after=base)
    if project.config.dataset == base:
        editor.set(("dataset",), version)
    path = project.resolve(file)
    write_text(path, cases_text(cases))
    try:
        if case_hashes(read_cases(path, project.root)) != case_hashes(cases):
            raise RegressError(
                "These cases have keys of another tool's format, and would not read back as they are. "
                f"Add a version with `extends: {base}`, and edit them in its golden file."
            )
        editor.save()
    except RegressError:
        path.unlink()
        raise
    build_golden(read_project(project.root, project.data), version)
    return version


def next_version(project: Project, name: str) -> str:
    """A free name for the next version: v1.0.0 gives v1.0.1, v1 gives v2, and `march` gives march.1."""
    while True:
        numbered = _NUMBERED.fullmatch(name)
        name = f"{numbered[1]}{int(numbered[2]) + 1}" if numbered else f"{name}.1"
        files = (project.golden_file(name), project.manifest_file(name), project.resolve(accepted_file(name)))
        if name not in project.config.datasets and not any(path.exists() for path in files):
            return name
