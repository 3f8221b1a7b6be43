"""Finding the old runs, and the stored replies that nothing current reads.

A reply's key is a hash, which does not say whose it is. So every model is replayed on every dataset
version from the store alone, and what that never read is left over.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from regress_pipeline.comparison.engine import Engine
from regress_pipeline.comparison.history import KeptRun, kept_runs, remove_runs
from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError
from regress_pipeline.eventloop import run_sync
from regress_pipeline.model.reply import COLUMNS, SIDES
from regress_pipeline.replay.client.store import ReplyStore
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.routing import DRIFT, NOISE, Candidate, ReplySources, SampleRequest
from regress_pipeline.report.files import report_folder
from regress_pipeline.storage.small_files import remove
from regress_pipeline.storage.tables import build_table
from regress_pipeline.workflows.audit.run import run_audit

_LONGEST_GAP = 3
"""A failed call leaves a gap in a case's samples. After this many in a row, no later one is looked for."""


@dataclass
class Pruning:
    root: Path
    runs: list[KeptRun]
    replies: list[Path] = field(default_factory=list)
    answered_by: Counter[str] = field(default_factory=Counter)
    cost_usd: float = 0
    notes: list[str] = field(default_factory=list)

    def carry_out(self) -> None:
        remove_runs(self.root, self.runs)
        for path in self.replies:
            remove(str(path))


def plan_pruning(root: Path, keep: int) -> Pruning:
    started, project = time.time(), Engine(root).project
    pruning, store = Pruning(root, list(_old_runs(root, keep))), ReplyStore(project.store_folder())
    try:
        read = {path for version in project.config.datasets for path in _read_on(project, version)}
    except RegressError as error:
        pruning.notes.append(f"Every stored reply stays, as it is unclear which are still read. {error}")
        return pruning
    for key, path in store.files():
        if key not in read and path.stat().st_mtime < started:  # A newer one belongs to a run under way.
            pruning.replies.append(path)
            response = store.get(key)
            pruning.answered_by[(response and response.model) or "an unnamed model"] += 1
            pruning.cost_usd += (response and response.cost_usd) or 0
    return pruning


def _old_runs(root: Path, keep: int) -> Iterator[KeptRun]:
    newer: Counter[object] = Counter()
    for run in kept_runs(root):
        newer[kind := (run.dataset, run.candidate, run.refresh)] += 1
        if newer[kind] > keep:
            yield run


def _read_on(project: Project, version: str) -> set[str]:
    """The keys that some command would read on a dataset version."""
    if not (project.golden_file(version).exists() or project.config.datasets[version].file):
        raise RegressError(f"{version} has not been built. Run `regress golden {version}`.")
    with Engine(project.root, version) as engine:
        engine.build_golden()
        uses = [(Candidate(model), purpose) for model in project.config.models for purpose in ("", NOISE)]
        for candidate, purpose in [*uses, (None, ""), (None, DRIFT)]:
            for refresh in (False, True):  # A refresh that broke is carried on by the next.
                run_sync(_read(engine, engine.sources(candidate, refresh=refresh, purpose=purpose)))
        for model in project.config.models:
            _require_known_endpoint(engine, model)
        if engine.checker(engine.sources(None)).judged:
            with suppress(RegressError):  # With no reply to damage, it has no grades either.
                run_audit(engine, engine.stored_judges())
        return engine.clients.store.read


async def _read(engine: Engine, sources: ReplySources) -> None:
    """Every stored sample, and the judges' grades on them."""
    rows, last_found = [], dict.fromkeys(((side, case.id) for side in SIDES for case in sources.cases), -1)
    check = engine.checker(sources, engine.stored_judges())
    for sample in count():
        requests = [
            SampleRequest(side, case, sample)
            for case in sources.cases
            for side in SIDES
            if sample - last_found[side, case.id] <= _LONGEST_GAP
            if (held := sources.of(side, case).samples_held(case)) is None or sample < held
            if case.provider_output is None or sample <= _LONGEST_GAP
        ]
        if not requests:
            break
        found, _ = await engine.stored_replies(sources, requests, check.judges)
        last_found |= {(row["side"], row["case_id"]): sample for row in found if row["error"] is None}
        rows += found
    if check.judged or any(map(engine.project.config.referee_of, sources.routes)):
        await check(build_table(rows, COLUMNS))


def _require_known_endpoint(engine: Engine, model: str) -> None:
    """An endpoint may come from the environment. In a shell that lacks it, every reply would seem unread."""
    if not report_folder(engine.root, engine.version, model).exists():
        return
    sources = engine.sources(Candidate(model))
    for source in (source for side in SIDES for source in sources.all_of(side)):
        if isinstance(source, LiveSource) and (entry := source.target.entry).function is None:
            from_environment = entry.base_url is None or "${" in entry.model_dump_json()
            if from_environment and not source.client.snapshot_file(source.target.model).exists():
                raise RegressError(
                    f"Nothing was ever bought from {source.target.name} at the endpoint that it has in this "
                    f"shell. Set the variables that it was compared with, or run `regress compare {model}`."
                )
