"""A dataset version that has been built. Reading one needs no logs and no key, and writes nothing."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from regress_pipeline.config.project import Project
from regress_pipeline.golden.case import Case
from regress_pipeline.golden.casefile import cases_text, read_cases
from regress_pipeline.golden.manifest import read_manifest
from regress_pipeline.storage.tables import stale


@dataclass(frozen=True)
class GoldenSet:
    version: str
    path: Path
    cases: list[Case]
    content_hash: str
    draft: bool
    notes: list[str]
    """What the report should say about it."""


def content_hash(cases: list[Case]) -> str:
    """Of the cases rather than the file's bytes, which an editor or git may change."""
    return hashlib.sha256(cases_text(cases).encode()).hexdigest()


def load_golden(project: Project, version: str) -> GoldenSet:
    source = project.config.datasets[project.dataset(version)].file
    path = project.golden_file(version)
    if not path.exists():
        raise stale("golden_set", f"has not been made yet for {version}")
    cases = read_cases(path)
    digest = content_hash(cases)
    if source is not None and digest != content_hash(read_cases(project.resolve(source))):
        raise stale("golden_set", f"is stale: {source} no longer holds the cases of {version}")
    return GoldenSet(version, path, cases, digest, draft=True, notes=_notes(project, version))


def _notes(project: Project, version: str) -> list[str]:
    manifest = read_manifest(project.manifest_file(version))
    if manifest is None:
        return []
    notes = manifest.draw.notes if manifest.draw else []
    dataset = project.config.datasets[version]
    if dataset.file is None and manifest.settings != dataset.settings:
        then, now = (
            ", ".join(f"{k}: {v}" for k, v in s.items()) for s in (manifest.settings, dataset.settings)
        )
        notes.append(
            f"The settings of {version} have changed since it was made, from ({then}) to ({now}). "
            f"To apply them, add a version, or delete {project.golden_file(version).name} to draw it again."
        )
    return notes
