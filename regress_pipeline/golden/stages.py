"""From logs to a golden set, in three stages that pass files: index, scrub, build.

The first two import their libraries when they run, as most comparisons find their set already built.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError, some
from regress_pipeline.golden.case import Case
from regress_pipeline.golden.casefile import cases_text, read_cases
from regress_pipeline.golden.dataset import GoldenSet, content_hash, load_golden
from regress_pipeline.golden.manifest import Draw, Manifest, read_manifest, write_manifest
from regress_pipeline.logs.files import LogFiles, find_logs
from regress_pipeline.logs.totals import LogTotals
from regress_pipeline.privacy.key import key_fingerprint, load_key
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.files import path_part, write_text


@dataclass(frozen=True)
class LogIndex:
    path: Path
    turns: int
    routes: dict[str, int]
    rejected: int
    notes: list[str]


@dataclass(frozen=True)
class ScrubbedLogs:
    path: Path
    turns: int
    repeats: int
    """Dropped from the whole of the logs, before sampling."""
    replaced: dict[str, int]


def versions_to_draw(project: Project, version: str | None = None) -> list[str]:
    """The versions that are sampled from logs and have no golden file yet."""
    datasets = project.config.datasets
    versions = list(datasets) if version is None else [project.dataset(version)]
    return [v for v in versions if datasets[v].file is None and not project.golden_file(v).exists()]


def index_logs(project: Project) -> LogIndex:
    from regress_pipeline.logs.index import write_index

    logs, key = find_logs(project), load_key(project.key_file())
    path = _index_file(project)
    totals = write_index(path, logs, key, _inputs(logs, key))
    rejected = sum(reject.count for reject in totals.rejects)
    return LogIndex(path, sum(totals.routes.values()), totals.routes, rejected, totals.notes)


def scrub_logs(project: Project, version: str) -> ScrubbedLogs:
    from regress_pipeline.golden.sample import draw
    from regress_pipeline.golden.scrubbed import fits_a_dataset, scrub_turns, write_scrubbed
    from regress_pipeline.logs.summary import current_summary

    dataset = project.config.datasets[project.dataset(version)]
    if dataset.file is not None:
        raise RegressError(f"{version} comes from {dataset.file}, so it has no logs to scrub.")
    logs, key = find_logs(project), load_key(project.key_file())
    totals = current_summary(_index_file(project), _inputs(logs, key), LogTotals)
    sample = draw(_index_file(project), logs, dataset)
    too_large = [turn.request_id for turn in sample.turns if not fits_a_dataset(turn)]
    if len(too_large) == len(sample.turns):
        raise RegressError(
            f"Every turn drawn for {version} is too long or too deeply nested for a case: {some(too_large)}. "
            "Point `logs.paths` at other logs."
        )
    records, replaced = scrub_turns([turn for turn in sample.turns if turn.request_id not in too_large], key)
    summary = Draw(
        logs=totals,
        repeats=sum(totals.routes.values()) - sample.distinct,
        shared_ids=sample.shared_ids,
        renamed=sample.renamed,
        too_large=too_large,
        replaced=replaced,
        names_scrubbed=False,
        key_fingerprint=key_fingerprint(key),
    )
    path = _scrubbed_file(project, version)
    write_scrubbed(path, records, _inputs(logs, key, dataset.settings), summary)
    return ScrubbedLogs(path, len(records), summary.repeats, replaced)


def build_golden(project: Project, version: str) -> GoldenSet:
    source = project.config.datasets[project.dataset(version)].file
    if source is not None:
        _follow_file(project, version, source)
    elif not project.golden_file(version).exists():
        _build_draft(project, version)
    return load_golden(project, version)


def _build_draft(project: Project, version: str) -> None:
    from regress_pipeline.golden.scrubbed import scrubbed_cases
    from regress_pipeline.logs.summary import current_summary

    path, settings = _scrubbed_file(project, version), project.config.datasets[version].settings
    draw = current_summary(path, _inputs(find_logs(project), load_key(project.key_file()), settings), Draw)
    cases = scrubbed_cases(path)
    # The manifest goes first: once the golden file exists, nothing comes back to write it.
    write_manifest(project.manifest_file(version), _manifest(project, version, cases, draw))
    write_text(project.golden_file(version), cases_text(cases))


def _follow_file(project: Project, version: str, source: str) -> None:
    path, cases = project.golden_file(version), read_cases(project.resolve(source))
    old, new = read_manifest(project.manifest_file(version)), _manifest(project, version, cases, None)
    held = content_hash(read_cases(path)) if path.exists() else None
    if held != new.content_hash:
        if held is not None and not (old and old.source == "file" and old.content_hash == held):
            raise RegressError(
                f"{path}: was drawn from logs or edited, so it is not replaced with the cases of {source}. "
                f"Move what you want to keep into {source} and delete this file, or add a new version."
            )
        write_text(path, cases_text(cases))
    elif old and old.draw:
        return  # These are still the cases of a draft, and what its manifest says of them still holds.
    if new != old:
        write_manifest(project.manifest_file(version), new)


def _manifest(project: Project, version: str, cases: list[Case], draw: Draw | None) -> Manifest:
    return Manifest(
        version=version,
        source="logs" if draw else "file",
        settings=project.config.datasets[version].settings,
        content_hash=content_hash(cases),
        cases=len(cases),
        routes=dict(sorted(Counter(case.route for case in cases).items())),
        draw=draw,
    )


def _inputs(logs: LogFiles, key: bytes, settings: object = None) -> str:
    return jsontext.digest([logs.state, key_fingerprint(key), settings])


def _index_file(project: Project) -> Path:
    return project.work_folder() / "production_logs.parquet"


def _scrubbed_file(project: Project, version: str) -> Path:
    return project.work_folder() / "datasets" / path_part(version) / "scrubbed_logs.parquet"
