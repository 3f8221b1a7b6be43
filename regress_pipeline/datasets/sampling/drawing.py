"""The two stages that read logs: index them, then draw and scrub a version's turns.

They import their libraries when they run, as most comparisons find their set already built.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from regress_pipeline.config.project import Project
from regress_pipeline.config.schema import DatasetConfig
from regress_pipeline.datasets.casefile import read_dataset, read_golden
from regress_pipeline.datasets.versions.manifest import Draw, Stratum, read_manifest
from regress_pipeline.errors import RegressError, some
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.rejects import LogTotals
from regress_pipeline.logs.sources import find_logs
from regress_pipeline.model.case import Case
from regress_pipeline.privacy.key import key_fingerprint, load_key
from regress_pipeline.progress import Progress
from regress_pipeline.storage.locks import locked
from regress_pipeline.storage.tables import StaleError, current_summary, read_stamp
from regress_pipeline.usercode import code_hash

if TYPE_CHECKING:
    from regress_pipeline.datasets.sampling.sample import Sample
    from regress_pipeline.logs.index import NameScrubber
    from regress_pipeline.privacy.scrubber import Scrubber

_USUAL_DRAW = DatasetConfig(per_route=100)
_INDEX_FORMAT = 6
"""An index in another format is stale, and is made again."""


class LogIndex(Struct, frozen=True):
    path: Path
    totals: LogTotals


class ScrubbedLogs(Struct, frozen=True):
    path: Path
    draw: Draw
    leaks: list[str] = []
    """What a second scan found, by case and field. If it found anything, nothing was written."""


class Survey(Struct, frozen=True):
    """Today's logs, set against some cases."""

    mix: list[Stratum]
    is_new: Any
    """For each row of the index, whether it has a behaviour that none of the cases has."""

    @property
    def without_a_case(self) -> int:
        return int(self.is_new.sum())


def index_file(project: Project) -> Path:
    return project.work_folder() / "production_logs.parquet"


def scrubbed_file(project: Project, version: str) -> Path:
    return project.version_folder(version) / "scrubbed_logs.parquet"


def versions_to_draw(project: Project, version: str | None = None) -> list[str]:
    """The versions that are sampled from logs and not yet built, each after the one that it extends."""
    datasets = project.config.datasets
    asked = list(datasets) if version is None else [project.dataset(version)]
    needed = dict.fromkeys(name for last in asked for name in versions_to_build(project, last))
    return [name for name in needed if datasets[name].per_route and not _is_frozen(project, name)]


def versions_to_build(project: Project, version: str) -> list[str]:
    """What a version needs built, oldest first. One that is built and follows no file needs nothing."""
    dataset = project.config.datasets[version]
    if dataset.file is None and project.golden_file(version).exists():
        return []
    return [*(versions_to_build(project, dataset.extends) if dataset.extends else []), version]


def index_logs(project: Project) -> LogIndex:
    from regress_pipeline.logs.index import write_index

    logs, key, path = find_logs(project), load_key(project.key_file()), index_file(project)
    assert project.config.logs is not None
    inputs = f"{_settings(project)}/{jsontext.digest(logs.state)}"
    with locked(path.with_suffix(".claim")):
        with suppress(StaleError):
            return LogIndex(path, current_summary(path, inputs, LogTotals))
        return LogIndex(path, write_index(path, logs, project.config.logs, log_names(project, key), inputs))


def log_names(project: Project, key: bytes) -> "NameScrubber":
    from regress_pipeline.logs.index import NameScrubber
    from regress_pipeline.privacy.scrubber import MAYBE_PII_IN_NAME, Scrubber

    return NameScrubber(key, MAYBE_PII_IN_NAME, Scrubber(key, project.config.pii, project.root).scrub_name)


def scrub_logs(project: Project, version: str, progress: Progress | None = None) -> ScrubbedLogs:
    path = scrubbed_file(project, version)
    with locked(path.with_suffix(".claim")):  # A second run waits here, and finds the work done.
        with suppress(StaleError):
            return ScrubbedLogs(path, current_draw(project, version))
        return _scrub(project, version, progress or Progress())


def current_draw(project: Project, version: str) -> Draw:
    return current_summary(scrubbed_file(project, version), _draw_inputs(project, version), Draw)


def draw_settings(project: Project, version: str) -> DatasetConfig:
    """The settings of the last draw in a version's line."""
    datasets = (project.config.datasets[name] for name in reversed(project.config.lineage(version)))
    return next((dataset for dataset in datasets if dataset.per_route), _USUAL_DRAW)


def survey(project: Project, version: str, cases: Sequence[Case]) -> Survey:
    """Sets today's logs against some cases. Turns are drawn, in memory, to put hashed labels into words."""
    import numpy as np

    from regress_pipeline.datasets.sampling.behaviours import behaviours_of
    from regress_pipeline.datasets.sampling.scrubbed import scrub_mix

    totals, sample = _sample(project, version)
    mix = scrub_mix(sample.mix, _scrubber(project))
    held = {(case.route, behaviour) for case in cases for behaviour in behaviours_of(case)}
    is_new = np.zeros(sum(totals.routes.values()), bool)
    for stratum, rows in zip(mix, sample.rows, strict=True):
        is_new[rows] |= (stratum.route, stratum.behaviour) not in held
    return Survey(mix, is_new)


def most_replaced(project: Project, version: str, progress: Progress) -> Counter[tuple[str, str]]:
    """In how many turns each raw value is replaced, from a draw that is made in memory and kept nowhere."""
    from regress_pipeline.datasets.sampling.scrubbed import scrub_texts

    index_logs(project)
    _, sample = _sample(project, version)
    scrubbed = scrub_texts(sample.turns, _scrubber(project), progress)
    return Counter(value for clean in scrubbed for value in clean.originals)


def _scrubber(project: Project) -> "Scrubber":
    from regress_pipeline.privacy.scrubber import Scrubber

    return Scrubber(load_key(project.key_file()), project.config.pii, project.root)


def _sample(project: Project, version: str, **limits: Any) -> tuple[LogTotals, "Sample"]:
    """From the index for today's settings. The logs may grow while a run goes on, so `draw` checks those."""
    from regress_pipeline.datasets.sampling.sample import draw

    path, logs = index_file(project), project.config.logs
    assert logs is not None
    state = read_stamp(path).inputs.partition("/")[2]
    totals = current_summary(path, f"{_settings(project)}/{state}", LogTotals)
    names = log_names(project, load_key(project.key_file()))
    return totals, draw(path, find_logs(project), logs, names, draw_settings(project, version), **limits)


def _scrub(project: Project, version: str, progress: Progress) -> ScrubbedLogs:
    from regress_pipeline.datasets.sampling import scrubbed
    from regress_pipeline.datasets.sampling.conversations import Conversation

    dataset, scrubber = project.config.datasets[version], _scrubber(project)
    inputs, inherited = _draw_inputs(project, version), _inherited(project, version)
    today = survey(project, version, inherited) if dataset.only_new else None
    ids, among = {case.id for case in inherited}, today and today.is_new
    totals, sample = _sample(project, version, exclude=ids, among=among, keep=project.attachments.put)
    too_large = [turn.request_id for turn in sample.turns if not scrubbed.fits_a_dataset(turn)]
    turns = [turn for turn in sample.turns if turn.request_id not in too_large]
    if not (turns or today):
        cause = (
            f"is too long or too deeply nested for a case: {some(too_large)}"
            if too_large
            else "is in the version that it extends"
        )
        raise RegressError(f"Every turn that {version} could draw {cause}. Point `logs.paths` at other logs.")
    if dataset.conversations and not (inherited or any(isinstance(turn, Conversation) for turn in turns)):
        raise RegressError(
            "The logs hold no conversation: no turn has an earlier message of the user's, or shares a "
            f"conversation id. Remove --conversations, or `conversations` from datasets.{version}."
        )
    rows, replaced = scrubbed.scrub_turns(turns, scrubber, progress)
    summary = Draw(
        logs=totals,
        repeats=sum(totals.routes.values()) - sample.distinct,
        shared_ids=sample.shared_ids,
        renamed=sample.renamed,
        too_large=too_large,
        replaced=replaced,
        names_scrubbed=project.config.pii.names,
        key_fingerprint=key_fingerprint(load_key(project.key_file())),
        models=dict(Counter(scrubber.scrub_name(turn.model) for turn in turns if turn.model).most_common()),
        mix=scrubbed.counted(today.mix, rows) if today else scrubbed.scrub_mix(sample.mix, scrubber),
        requests=scrubbed.shared_settings(turns, scrubber) or None,
        longest_turn=scrubbed.longest_turn(rows),
        annotated=scrubbed.annotated_tools(turns, scrubber) or None,
    )
    path = scrubbed_file(project, version)
    if not (leaks := scrubbed.leaks_in(rows, scrubber, progress)):
        scrubbed.write_scrubbed(path, rows, inputs, summary)
    return ScrubbedLogs(path, summary, leaks)


def drawn_cases(project: Project, version: str) -> list[Case]:
    from regress_pipeline.datasets.sampling.scrubbed import scrubbed_cases

    return scrubbed_cases(scrubbed_file(project, version))


def _inherited(project: Project, version: str) -> list[Case]:
    """The cases of the version that this one extends, which the same run may have yet to build."""
    parent = project.config.datasets[version].extends
    if parent is None:
        return []
    dataset = project.config.datasets[parent]
    if not versions_to_build(project, parent):
        return read_golden(project.golden_file(parent))
    own = read_dataset(project, dataset) if dataset.file else []
    own += drawn_cases(project, parent) if dataset.per_route else []
    return [*_inherited(project, parent), *own]


def _is_frozen(project: Project, version: str) -> bool:
    manifest = read_manifest(project.manifest_file(version))
    return bool(manifest and manifest.frozen)


def _settings(project: Project) -> str:
    logs, key = project.config.logs, load_key(project.key_file())
    code = code_hash(project.root, logs.format) if logs and logs.names_a_function else None
    sections = project.config.model_dump(mode="json", include={"logs", "pii"})
    return jsontext.digest([_INDEX_FORMAT, sections, key_fingerprint(key), code])


def _draw_inputs(project: Project, version: str) -> str:
    indexed = read_stamp(index_file(project)).inputs
    return jsontext.digest([indexed, _settings(project), project.config.datasets[version].settings])
