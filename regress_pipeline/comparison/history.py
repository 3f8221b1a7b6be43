"""The runs that are kept, each in a folder of `data/runs/` that is never changed.

`run.json` has the run's summary, `cases.json` the status of every case, and `diff.json` the whole diff.
"""

import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field

from regress_pipeline.errors import RegressError, nearest
from regress_pipeline.formats import jsontext
from regress_pipeline.model.diff import CaseStatus, Diff, EarlierRun, Run, Verdict
from regress_pipeline.replay.client.sharing import Spend
from regress_pipeline.storage.files import keep_out_of_git, unwritable, write_text
from regress_pipeline.storage.versions import read_stored

FORMAT = 1
_TREND = 10
_MOST_OPENED = 200


class KeptRun(BaseModel):
    id: str
    time: datetime
    dataset: str | None
    baseline: str | None
    candidate: str | None
    refresh: bool
    verdict: Verdict
    regressed: int
    fixed: int
    passing: float | None = None
    """The share of cases on which the candidate passed every gating check."""
    calls: int
    cost_usd: float | None
    """What this run bought. Null if a model that it called has no known price."""
    estimated_usd: float = 0
    """The part of the cost that is for failed attempts, and for replies that reported no tokens."""
    commit: str | None


class RunOfCase(KeptRun):
    status: CaseStatus
    checks: list[str]
    """Those on which the case regressed, was fixed or was flaky."""


class History(BaseModel):
    format: int = FORMAT
    case: str | None
    cost_usd: float
    """Of all the runs whose cost is known."""
    runs: list[RunOfCase | KeptRun]


class _Summary(KeptRun):
    format: int = FORMAT


class _Cases(BaseModel):
    format: int = FORMAT
    statuses: dict[CaseStatus, list[str]]
    checks: dict[str, list[str]] = Field(default_factory=dict)


def runs_folder(root: Path) -> Path:
    return root / "data" / "runs"


def run_id(started: datetime, run: str) -> str:
    return f"{started:%Y%m%d-%H%M%S}-{jsontext.digest(run)[:6]}"


def run_of(root: Path, name: str, started: datetime, diff: Diff, spend: Spend) -> Run:
    return Run(
        id=name,
        time=started,
        commit=git_says(root, "rev-parse", "--verify", "HEAD"),
        calls=spend.calls,
        cost_usd=spend.cost_usd,
        estimated_usd=spend.estimated,
        earlier=_earlier_runs(root, name, diff),
    )


def _earlier_runs(root: Path, name: str, diff: Diff) -> list[EarlierRun]:
    """A folder's name starts with its run's time, so only the newest are opened."""
    runs: list[KeptRun] = []
    for folder in sorted(runs_folder(root).glob("*"), key=lambda path: path.name, reverse=True)[
        :_MOST_OPENED
    ]:
        with suppress(RegressError):  # A damaged run must not cost this one its verdict.
            run = read_stored(folder / "run.json", _Summary, FORMAT) if folder.is_dir() else None
            if run and run.id != name and _compared(run) == _compared(diff):
                runs.append(run)
        if len(runs) == _TREND:
            break
    return [EarlierRun(**dict(run)) for run in sorted(runs, key=lambda run: run.time, reverse=True)]


def _compared(run: KeptRun | Diff) -> tuple[str | None, str | None, bool]:
    return run.dataset, run.candidate, run.refresh


def keep_run(root: Path, run: Run, diff: Diff) -> None:
    """`run.json` is written last, so a folder without one is no run. Of two verdicts, the first stays."""
    folder = runs_folder(root) / run.id
    if (folder / "run.json").exists():
        return
    statuses = defaultdict(list)
    for case, status in diff.case_statuses.items():
        statuses[status].append(case)
    cases = _Cases(statuses=statuses, checks=diff.flaky_cases | diff.fixed_cases | diff.regressed_cases)
    summary = _Summary(
        **run.model_dump(exclude={"earlier", "format"}),
        **diff.model_dump(include={"dataset", "baseline", "candidate", "refresh", "verdict"}),
        regressed=len(diff.regressed_cases),
        fixed=len(diff.fixed_cases),
        passing=diff.min_ratio.candidate if diff.min_ratio and diff.verdict != "error" else None,
    )
    keep_out_of_git(folder.parent)
    for file, content in {"diff.json": diff, "cases.json": cases, "run.json": summary}.items():
        write_text(folder / file, content.model_dump_json() + "\n")


def kept_runs(root: Path) -> list[KeptRun]:
    """Newest first."""
    found = (read_stored(path, _Summary, FORMAT) for path in runs_folder(root).glob("*/run.json"))
    return sorted(filter(None, found), key=lambda run: (run.time, run.id), reverse=True)


def read_history(root: Path, case: str | None = None) -> History:
    runs = kept_runs(root) if case is None else _runs_of_case(root, case)
    return History(case=case, cost_usd=sum(run.cost_usd or 0 for run in runs), runs=list(runs))


def _runs_of_case(root: Path, case: str) -> list[RunOfCase]:
    """The runs that had the case, newest first."""
    runs, others = [], set[str]()
    for run in kept_runs(root):
        cases = read_stored(runs_folder(root) / run.id / "cases.json", _Cases, FORMAT)
        for status, ids in cases.statuses.items() if cases else ():
            if cases and case in ids:
                runs.append(RunOfCase(**dict(run), status=status, checks=cases.checks.get(case, [])))
            elif not runs:
                others.update(ids)
    if not runs:
        hint = f"Did you mean {close!r}?" if (close := nearest(case, others)) else "Check its id."
        raise RegressError(f"No kept run has a case {case!r}. {hint}")
    return runs


def remove_runs(root: Path, runs: Iterable[KeptRun]) -> None:
    for run in runs:
        folder = runs_folder(root) / run.id
        try:
            (folder / "run.json").unlink()
            shutil.rmtree(folder)
        except OSError as error:
            raise unwritable(folder, error) from None


def git_says(root: Path, *arguments: str) -> str | None:
    """None without Git, or outside a repository."""
    try:
        git = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
    except OSError:
        return None
    return git.stdout.strip() or None
