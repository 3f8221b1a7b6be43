"""A finished comparison, read back from its files. This calls no model and changes no result."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.sample_files import read_replies, with_outcomes
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.casefile import read_golden
from regress_pipeline.datasets.versions.accepted import accepted_from
from regress_pipeline.datasets.versions.golden_set import with_originals
from regress_pipeline.errors import RegressError, nearest, some
from regress_pipeline.gate import verdict
from regress_pipeline.model import run as runs
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import FORMAT, Diff
from regress_pipeline.model.sample import Sample
from regress_pipeline.report.decisions import command
from regress_pipeline.report.files import RUN_FILE, report_folder
from regress_pipeline.storage.tables import read_stamp, read_table
from regress_pipeline.storage.versions import read_stored

if TYPE_CHECKING:
    import pyarrow as pa

_FILES = {
    "replies": (*stages.OUTPUTS, stages.FURTHER_OUTPUTS),
    "results": (stages.RESULTS, stages.FURTHER_RESULTS),
}


class LastRun(Struct, frozen=True):
    project: Project
    partition: Partition
    diff: Diff

    def files(self, kind: str) -> list[Path]:
        """The Parquet files of its `replies`, or of its `results`."""
        paths = [self.project.run_file(self.partition, asset) for asset in _FILES[kind]]
        for path in paths:
            read_stamp(path)  # Says what to do about one that is missing, damaged or newer than we read.
        return paths

    def table(self, kind: str) -> "pa.Table":
        return read_table(*self.files(kind))

    def cases(self) -> list[Case]:
        version = self.partition.dataset
        return with_originals(self.project, version, read_golden(self.project.golden_file(version)))

    def samples(self, cases: Iterable[Case]) -> list[Sample]:
        """Those of these cases, before any person's ruling."""
        (*first, further), results = self.files("replies"), self.files("results")
        by_id = {case.id: case for case in cases}
        both = zip((read_replies(first, by_id), read_replies([further], by_id)), results, strict=True)
        return [sample for samples, path in both for sample in with_outcomes(samples, path)]

    def is_stale(self) -> bool:
        """Whether a case, prompt, model, check or parser has changed since."""
        inputs = Inputs(
            self.project.root, self.partition.dataset, self.partition.model, data=self.project.data
        )
        try:
            stages.require_all_current(Run(inputs))
        except RegressError:
            return True
        return False

    def is_under_policy(self) -> bool:
        """Whether its verdict was given by today's thresholds."""
        return verdict.is_under_policy(self.diff, self.project.config)


def stored_diff(project: Project, partition: Partition) -> Diff | None:
    folder = report_folder(project.data, partition.dataset, partition.model)
    if diff := read_stored(folder / "diff.json", Diff, FORMAT):
        diff.run = read_stored(folder / RUN_FILE, runs.ReportedRun, runs.FORMAT)
    return diff


def last_run(project: Project, partition: Partition) -> LastRun:
    diff = stored_diff(project, partition)
    if diff is None:
        raise RegressError(
            f"{partition.model} has not been compared on {partition.dataset}. "
            f"Run {compare_command(partition)}."
        )
    if not diff.rates:
        raise RegressError(
            f"The last comparison of {partition.model} on {partition.dataset} broke: "
            f"{' '.join(diff.reasons)} Then run {compare_command(partition)}."
        )
    return LastRun(project, partition, diff)


def nearest_run(project: Project, partition: Partition) -> LastRun:
    """A version that was just accepted asks what its parent did, so that run stands in until it has one."""
    version: str | None = partition.dataset
    while version is not None:
        if stored_diff(project, earlier := Partition(version, partition.model)):
            return last_run(project, earlier)
        version = accepted_from(project, version)
    return last_run(project, partition)


def compare_command(partition: Partition) -> str:
    return f"`{command('compare', [partition.model], dataset=partition.dataset)}`"


def find_case(by_id: Mapping[str, Case], case_id: str, version: str) -> Case:
    if case_id not in by_id:
        close = nearest(case_id, by_id)
        hint = f"Did you mean {close!r}?" if close else f"Its cases are {some(list(by_id))}."
        raise RegressError(f"{version} has no case {case_id!r}. {hint}")
    return by_id[case_id]
