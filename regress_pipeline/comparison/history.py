"""The runs that are kept, each in a folder of `data/runs/` that is never changed.

`run.json` has the run's record, and `keys.json` the keys of the stored replies that it read. One with a
verdict also has the whole diff in `diff.json`, and the status of every case in `cases.json`.
"""

import shutil
import subprocess
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field

from regress_pipeline.config.project import DataFolder
from regress_pipeline.errors import RegressError, nearest
from regress_pipeline.formats import jsontext
from regress_pipeline.grouping import grouped
from regress_pipeline.model.diff import CaseStatus, Diff
from regress_pipeline.model.run import FORMAT as RECORD_FORMAT
from regress_pipeline.model.run import RunRecord
from regress_pipeline.storage.files import keep_out_of_git, unwritable, write_text
from regress_pipeline.storage.versions import read_stored

FORMAT = 1
_TREND = 10
_MOST_OPENED = 200


class RunOfCase(RunRecord):
    status: CaseStatus
    checks: list[str]
    """Those on which the case regressed, was fixed or was flaky."""


class History(BaseModel, defer_build=True):
    format: int = FORMAT
    case: str | None
    cost_usd: float
    """Of all the runs whose cost is known."""
    runs: list[RunOfCase | RunRecord]


class _Keys(BaseModel, defer_build=True):
    format: int = FORMAT
    keys: list[str]


class _Cases(BaseModel, defer_build=True):
    format: int = FORMAT
    statuses: dict[CaseStatus, list[str]]
    checks: dict[str, list[str]] = Field(default_factory=dict)


def runs_folder(data: DataFolder) -> Path:
    return data / "runs"


def run_id(started: datetime, run: str) -> str:
    return f"{started:%Y%m%d-%H%M%S}-{jsontext.digest(run)[:6]}"


def earlier_runs(data: DataFolder, run: RunRecord) -> list[RunRecord]:
    """The last few of its series. A folder's name starts with its time, so only the newest are opened."""
    runs: list[RunRecord] = []
    folders = sorted(runs_folder(data).glob("*"), key=lambda path: path.name, reverse=True)
    for folder in folders[:_MOST_OPENED]:
        with suppress(RegressError):  # A damaged run must not cost this one its verdict.
            other = _record_in(folder) if folder.is_dir() else None
            if other and other.id != run.id and other.series == run.series:
                runs.append(other)
        if len(runs) == _TREND:
            break
    return sorted(runs, key=lambda other: other.time, reverse=True)


def keep_run(data: DataFolder, run: RunRecord, keys: Collection[str], diff: Diff | None) -> None:
    """`run.json` is written last, so a folder without one is no run. Of two verdicts, the first stays."""
    folder = runs_folder(data) / run.id
    if (folder / "run.json").exists():
        return
    contents: dict[str, BaseModel] = {"keys.json": _Keys(keys=sorted(keys))}
    if diff:
        statuses = grouped((status, case) for case, status in diff.case_statuses.items())
        checks = diff.flaky_cases | diff.fixed_cases | diff.regressed_cases
        contents |= {"diff.json": diff, "cases.json": _Cases(statuses=statuses, checks=checks)}
    keep_out_of_git(folder.parent)
    for file, content in (contents | {"run.json": run}).items():
        write_text(folder / file, content.model_dump_json() + "\n")


def kept_runs(data: DataFolder) -> list[RunRecord]:
    """Newest first."""
    found = (_record_in(path.parent) for path in runs_folder(data).glob("*/run.json"))
    return sorted(filter(None, found), key=lambda run: (run.time, run.id), reverse=True)


def _record_in(folder: Path) -> RunRecord | None:
    return read_stored(folder / "run.json", RunRecord, RECORD_FORMAT)


def keys_read_by(data: DataFolder, runs: Iterable[RunRecord]) -> set[str]:
    lists = (read_stored(runs_folder(data) / run.id / "keys.json", _Keys, FORMAT) for run in runs)
    return {key for listed in lists if listed for key in listed.keys}


def read_history(data: DataFolder, case: str | None = None) -> History:
    runs = kept_runs(data) if case is None else _runs_of_case(data, case)
    return History(case=case, cost_usd=sum(run.cost_usd or 0 for run in runs), runs=list(runs))


def _runs_of_case(data: DataFolder, case: str) -> list[RunOfCase]:
    """The runs that had the case, newest first."""
    runs, others = [], set[str]()
    for run in kept_runs(data):
        cases = read_stored(runs_folder(data) / run.id / "cases.json", _Cases, FORMAT)
        for status, ids in cases.statuses.items() if cases else ():
            if cases and case in ids:
                runs.append(RunOfCase(**dict(run), status=status, checks=cases.checks.get(case, [])))
            elif not runs:
                others.update(ids)
    if not runs:
        hint = f"Did you mean {close!r}?" if (close := nearest(case, others)) else "Check its id."
        raise RegressError(f"No kept run has a case {case!r}. {hint}")
    return runs


def remove_runs(data: DataFolder, runs: Iterable[RunRecord]) -> None:
    for run in runs:
        folder = runs_folder(data) / run.id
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
