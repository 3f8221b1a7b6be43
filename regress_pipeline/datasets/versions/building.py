"""Writing a version's golden file and manifest: building, freezing and drawing again."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime

from regress_pipeline.config.project import Project
from regress_pipeline.datasets.casefile import cases_text
from regress_pipeline.datasets.sampling.drawing import current_draw, drawn_cases, versions_to_build
from regress_pipeline.datasets.versions.fitting import fit
from regress_pipeline.datasets.versions.golden_set import (
    GoldenSet,
    case_hashes,
    content_hash,
    followed_cases,
    held_hashes,
    load_golden,
    require_unchanged,
    stored_cases,
)
from regress_pipeline.datasets.versions.manifest import (
    NAMES_NOT_SCRUBBED,
    Draw,
    Frozen,
    Manifest,
    read_manifest,
    write_manifest,
)
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.privacy.screen import screen_of
from regress_pipeline.storage.files import read_text, write_text
from regress_pipeline.storage.locks import locked


def build_golden(project: Project, version: str) -> GoldenSet:
    if golden := _up_to_date(project, version):
        return golden
    for name in versions_to_build(project, project.dataset(version)):
        with _alone(project, name):
            manifest = read_manifest(project.manifest_file(name))
            if project.config.datasets[name].file is not None:
                _follow_file(project, name, manifest)
            elif not project.golden_file(name).exists() and not (manifest and manifest.frozen):
                _build_draft(project, name)
    return load_golden(project, version)


def _up_to_date(project: Project, version: str) -> GoldenSet | None:
    """A version that follows one file, if following it again would write nothing. It is then read once."""
    dataset = project.config.datasets[project.dataset(version)]
    if dataset.file is None or dataset.extends:
        return None
    try:
        golden = load_golden(project, version)
    except RegressError:
        return None
    described = _manifest(project, version, golden.cases, None, golden.content_hash)
    described.screened = golden.manifest.screened if golden.manifest else None
    return golden if not golden.draft or golden.manifest == described else None


def freeze(project: Project, version: str, note: str | None = None) -> list[str]:
    """Freeze a version, and the drafts that a `file:` version follows. Gives those that were frozen now."""
    dataset = project.config.datasets[version]
    frozen = freeze(project, dataset.extends) if dataset.extends and dataset.file else []
    with _alone(project, version):
        golden = load_golden(project, version)
        if not golden.draft:
            return frozen
        current = _manifest(project, version, golden.cases, None)
        manifest = (golden.manifest or current).model_copy(
            update={key: getattr(current, key) for key in ("content_hash", "cases", "routes")}
        )
        manifest.note = note or current.note
        manifest.frozen = Frozen(on=datetime.now(UTC).date(), cases=case_hashes(golden.cases))
        write_manifest(project.manifest_file(version), manifest)
    return [*frozen, version]


@contextmanager
def redrawing(project: Project, version: str) -> Iterator[None]:
    """Set a draft aside while it is built anew. Its copy is kept, and comes back if the building fails."""
    path, manifest = project.golden_file(version), read_manifest(project.manifest_file(version))
    if manifest and manifest.frozen:
        raise RegressError(f"{version} is frozen, so it is not drawn again. Add a version under `datasets`.")
    old = read_text(path) if path.exists() else None
    if old is not None:
        write_text(project.version_folder(version) / "before-redraw.jsonl", old)
        path.unlink()
    try:
        yield
    finally:
        if old is not None and not path.exists():
            write_text(path, old)


def _alone(project: Project, version: str) -> AbstractContextManager[None]:
    return locked(project.version_folder(version) / "golden_set.claim")


def _build_draft(project: Project, version: str) -> None:
    dataset = project.config.datasets[version]
    cases = load_golden(project, dataset.extends).cases if dataset.extends else []
    has_files = any(project.config.datasets[name].file for name in project.config.lineage(version))
    draw, copied = None, len(cases) * has_files
    if dataset.per_route:
        draw, drawn = current_draw(project, version), drawn_cases(project, version)
        # Newer logs may hold an inherited case's question again, under another id.
        held = {key for case in cases for key in (case.id, _question(case))}
        fresh = [case for case in drawn if case.id not in held and _question(case) not in held]
        draw.repeats += len(drawn) - len(fresh)
        fit(project, fresh, cases)
        cases += fresh
    _write(project, version, _manifest(project, version, cases, draw), cases[:copied], cases[copied:])


def _write(
    project: Project, version: str, manifest: Manifest, copied: list[Case], drawn: Sequence[Case] = ()
) -> None:
    """The golden file is committed, so the cases that are `copied` from a user's file get stand-ins there."""
    copies = list(map(screen_of(project, copied), copied))
    pairs = [(copy, case) for copy, case in zip(copies, copied, strict=True) if copy is not case]
    ours, theirs = (case_hashes(pair[side] for pair in pairs) for side in (0, 1))
    manifest.screened = {case: (ours[case], theirs[case]) for case in ours} or None
    # The manifest goes first: once the golden file exists, nothing comes back to write it.
    write_manifest(project.manifest_file(version), manifest)
    write_text(project.golden_file(version), cases_text([*copies, *drawn]))


def _question(case: Case) -> str:
    history = [message.as_json() for message in case.history]
    said = [turn.input for turn in case.logged_turns] or [case.input]
    return jsontext.digest([case.route, history, [text.strip().casefold() for text in said], *case.attached])


def _follow_file(project: Project, version: str, old: Manifest | None) -> None:
    source = project.resolve(project.config.datasets[version].file or "")
    path, cases = project.golden_file(version), followed_cases(project, version)
    require_unchanged(old, case_hashes(cases), source)
    if old and old.frozen:
        if not path.exists():
            _write(project, version, old, cases)
        return
    new = _manifest(project, version, cases, None)
    held = content_hash(held_hashes(stored_cases(project, version, old), old)) if path.exists() else None
    if held != new.content_hash:
        if held is not None and not (old and old.source == "file" and old.content_hash == held):
            raise RegressError(
                f"{path}: was drawn from logs or edited, so it is not replaced with "
                f"the cases of {source.name}. "
                f"Move what you want to keep into {source.name} and delete this file, or add a new version."
            )
        path.unlink(missing_ok=True)  # Beside the new manifest, it would look edited.
        _write(project, version, new, cases)
    elif not (old and old.draw):  # What a draft's manifest says of the same cases still holds.
        new.screened = old.screened if old else None
        if new != old:
            write_manifest(project.manifest_file(version), new)


def _manifest(
    project: Project, version: str, cases: list[Case], draw: Draw | None, hashed: str = ""
) -> Manifest:
    config, dataset = project.config, project.config.datasets[version]
    parent = read_manifest(project.manifest_file(dataset.extends)) if dataset.extends else None
    logged = next(iter(draw.models), None) if draw else None
    return Manifest(
        version=version,
        note=dataset.note,
        source="logs" if dataset.per_route else "file" if dataset.file else "copy",
        settings=dataset.settings,
        model=logged or (parent and parent.model) or config.models[config.baseline].model or config.baseline,
        content_hash=hashed or content_hash(case_hashes(cases)),
        cases=len(cases),
        routes=dict(sorted(Counter(case.route for case in cases).items())),
        inherited_notes=[NAMES_NOT_SCRUBBED] if parent and parent.may_hold_names else [],
        draw=draw,
    )
