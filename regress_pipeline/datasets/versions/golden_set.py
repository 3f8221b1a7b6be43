"""A dataset version that has been built. Reading one needs no logs and no key, and writes nothing."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from regress_pipeline.config.project import Project
from regress_pipeline.datasets.casefile import cases_text, read_dataset, read_golden
from regress_pipeline.datasets.files.promptfoo_tests import Warn
from regress_pipeline.datasets.versions.manifest import Manifest, read_manifest
from regress_pipeline.errors import PlacedError, RegressError, some, with_fix
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.privacy.screen import restored, screen_of
from regress_pipeline.storage.files import read_bytes
from regress_pipeline.storage.tables import stale

_MOST_WARNINGS = 5
_SORTED = json.JSONEncoder(sort_keys=True)


class GoldenSet(Struct, frozen=True):
    version: str
    path: Path
    cases: list[Case]
    content_hash: str
    manifest: Manifest | None
    notes: list[str]
    """What the report should say about it."""

    @property
    def draft(self) -> bool:
        return not (self.manifest and self.manifest.frozen)


def load_golden(project: Project, version: str) -> GoldenSet:
    dataset = project.config.datasets[project.dataset(version)]
    path, manifest = project.golden_file(version), read_manifest(project.manifest_file(version))
    if not path.exists():
        if manifest and manifest.frozen and dataset.file is None:
            raise RegressError(
                f"{path}: is missing, and {version} is frozen. Restore it from version control."
            )
        raise stale("golden_set", f"has not been made yet for {version}")
    warnings: list[PlacedError] = []
    followed = followed_cases(project, version, warnings.append) if dataset.file else []
    is_its_copy = bool(followed) and cases_text(followed).encode() == read_bytes(path)
    cases = followed if is_its_copy else stored_cases(project, version, manifest)
    hashes = held_hashes(cases, manifest)
    require_unchanged(manifest, hashes, path)
    if dataset.file and not is_its_copy and (theirs := case_hashes(followed)) != hashes:
        require_unchanged(manifest, theirs, project.resolve(dataset.file))
        raise stale("golden_set", f"is stale: {dataset.file} no longer holds the cases of {version}")
    if manifest and manifest.screened:
        cases = with_originals(project, version, cases, followed)
        hashes = case_hashes(cases)
    notes = _notes(project, version, manifest) + [str(warning) for warning in warnings[:_MOST_WARNINGS]]
    if len(warnings) > _MOST_WARNINGS:
        notes.append(f"{dataset.file} has {len(warnings) - _MOST_WARNINGS} more like these.")
    return GoldenSet(version, path, cases, content_hash(hashes), manifest, notes)


def stored_cases(project: Project, version: str, manifest: Manifest | None) -> list[Case]:
    """The golden file's cases. Only a draft is mended by hand, so other faults get another remedy."""
    try:
        return read_golden(project.golden_file(version))
    except RegressError as error:
        if source := project.config.datasets[version].file:
            remedy = f"Delete it, and it is made again from {source}."
        elif manifest and manifest.frozen:
            remedy = f"{version} is frozen: restore it from version control."
        else:
            raise
        raise with_fix(error, remedy) from None


def held_hashes(stored: list[Case], manifest: Manifest | None) -> dict[str, str]:
    """Of the cases that the stored ones are, or are screened copies of."""
    originals = dict(((manifest and manifest.screened) or {}).values())
    return {case: originals.get(hashed, hashed) for case, hashed in case_hashes(stored).items()}


def with_originals(
    project: Project, version: str, stored: list[Case], sources: Sequence[Case] = ()
) -> list[Case]:
    """The stored cases, with the original of each screened copy, as long as its source still has that."""
    manifest, dataset = read_manifest(project.manifest_file(version)), project.config.datasets[version]
    if not (manifest and manifest.screened):
        return stored
    with suppress(RegressError):
        if dataset.file and not sources:
            sources = followed_cases(project, version)
        elif dataset.extends and not sources:
            sources = load_golden(project, dataset.extends).cases
    theirs = {case.id: case for case in sources if case.id in manifest.screened}
    same = (
        held_hashes([c for c in stored if c.id in theirs], manifest).items()
        & case_hashes(theirs.values()).items()
    )
    originals = {case: theirs[case] for case, _ in same}
    return [originals.get(case.id, case) for case in stored]


def followed_cases(project: Project, version: str, warn: Warn = lambda _: None) -> list[Case]:
    """What a `file:` version's sources hold now."""
    dataset = project.config.datasets[version]
    inherited = load_golden(project, dataset.extends).cases if dataset.extends else []
    own = read_dataset(project, dataset, warn)
    before = {case.id: case for case in inherited}
    return merged(inherited, [as_accepted(project, case, before.get(case.id)) for case in own])


def as_accepted(project: Project, case: Case, before: Case | None) -> Case:
    """`regress accept` writes a case with stand-ins. Their values are in the case that it replaces."""
    if before is None or "accepted" not in (case.model_extra or {}):
        return case
    return restored(case, screen_of(project, [case]).originals_in(before))


def merged(inherited: list[Case], own: list[Case]) -> list[Case]:
    """A version's cases. One with an inherited id takes that case's place."""
    return list({case.id: case for case in (*inherited, *own)}.values())


def require_unchanged(manifest: Manifest | None, hashes: dict[str, str], path: Path) -> None:
    if manifest and manifest.frozen and (found := changes(manifest.frozen.cases, hashes)):
        raise RegressError(
            f"{path}: {manifest.version} is frozen, but its cases differ ({found}). "
            "Undo the edit or restore the file, and make any change in a new version: "
            f"add one under `datasets` with `extends: {manifest.version}`."
        )


def _notes(project: Project, version: str, manifest: Manifest | None) -> list[str]:
    if manifest is None:
        return []
    notes = manifest.inherited_notes + (manifest.draw.notes if manifest.draw else [])
    dataset = project.config.datasets[version]
    if dataset.file is None and manifest.settings != dataset.settings:
        then, now = (
            ", ".join(f"{k}: {v}" for k, v in s.items()) for s in (manifest.settings, dataset.settings)
        )
        redraw = "" if manifest.frozen else f", or run `regress golden {version} --redraw`"
        notes.append(
            f"The settings of {version} have changed since it was made, from ({then}) to ({now}). "
            f"To apply them, add a version{redraw}."
        )
    return list(dict.fromkeys(notes))


def case_hashes(cases: Iterable[Case]) -> dict[str, str]:
    """Hashes of cases rather than of a file's bytes, which an editor, git or a sort may change.

    Frozen manifests hold these, so the way they are made can never change.
    """
    texts = {case.id: _SORTED.encode(case.as_json()) for case in cases}
    return {case_id: hashlib.sha256(texts[case_id].encode()).hexdigest()[:16] for case_id in sorted(texts)}


def content_hash(hashes: dict[str, str]) -> str:
    return jsontext.digest(hashes)


class Changes(Struct, frozen=True):
    added: list[str]
    removed: list[str]
    changed: list[str]

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed)

    def __str__(self) -> str:
        return "; ".join(f"{how}: {some(ids, 20)}" for how, ids in asdict(self).items() if ids)


def changes(before: dict[str, str], after: dict[str, str]) -> Changes:
    return Changes(
        added=[case_id for case_id in after if case_id not in before],
        removed=[case_id for case_id in before if case_id not in after],
        changed=[case_id for case_id in before if after.get(case_id, before[case_id]) != before[case_id]],
    )
