"""A project's dataset versions, and what changed between two."""

from pydantic import BaseModel

from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet, case_hashes, changes, load_golden
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.differences import differences
from regress_pipeline.storage.tables import StaleError


class Version(BaseModel, defer_build=True):
    format: int = 1
    version: str
    current: bool
    state: str
    source: str
    cases: int | None = None
    model: str | None = None
    note: str | None = None
    problem: str | None = None
    baseline_of_record: str | None = None
    """The model that was promoted."""
    record_from: str | None = None
    """The version on which it was: this one, or one that it extends."""


class VersionChanges(BaseModel, defer_build=True):
    format: int = 1
    added: list[str]
    removed: list[str]
    changed: dict[str, list[str]]
    unchanged: int


def list_versions(project: Project) -> list[Version]:
    return [_version(project, name) for name in project.config.datasets]


def version_changes(before: GoldenSet, after: GoldenSet) -> VersionChanges:
    found = changes(case_hashes(before.cases), case_hashes(after.cases))
    old, new = ({case.id: case.as_json() for case in golden.cases} for golden in (before, after))
    return VersionChanges(
        added=found.added,
        removed=found.removed,
        changed={
            name: [str(change) for change in differences(old[name], new[name])] for name in found.changed
        },
        unchanged=len(old) - len(found.removed) - len(found.changed),
    )


def _version(project: Project, name: str) -> Version:
    dataset = project.config.datasets[name]
    sources = [dataset.extends, dataset.file, dataset.per_route and f"{dataset.per_route} a route from logs"]
    listed = Version(
        version=name,
        current=name == project.dataset(),
        state="not built",
        source=" + ".join(source for source in sources if source),
        note=dataset.note,
    )
    try:
        golden = load_golden(project, name)
    except StaleError:
        return listed
    except RegressError as error:
        return listed.model_copy(update={"state": "broken", "problem": str(error)})
    listed.state, listed.cases = "draft" if golden.draft else "frozen", len(golden.cases)
    if golden.manifest:
        listed.model, listed.note = golden.manifest.model, golden.manifest.note or listed.note
    return listed
