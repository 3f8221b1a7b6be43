"""The public Python API: a comparison, and its results as pandas DataFrames."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.latest import LastRun, last_run
from regress_pipeline.comparison.project import load_project
from regress_pipeline.comparison.rulings import read_rulings
from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.vendor_ids import with_model
from regress_pipeline.config.project import project_root
from regress_pipeline.errors import RegressError, describe
from regress_pipeline.eventloop import run_sync
from regress_pipeline.gate.evidence import every_check, read_rows
from regress_pipeline.gate.policy import critical_cases
from regress_pipeline.gate.rulings import apply_rulings
from regress_pipeline.gate.verdict import case_statuses
from regress_pipeline.model.diff import Metric, Rate
from regress_pipeline.model.reply import SIDES
from regress_pipeline.progress import PeriodicLines

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Comparison:
    """One model against the baseline on one dataset version. docs/reports.md lists the columns."""

    dataset: str
    baseline: str | None
    candidate: str
    verdict: str
    reasons: list[str]
    stale: bool
    """A case, prompt, model, check or parser has changed since the run."""
    rates: pd.DataFrame = field(repr=False)
    """A row per route and check."""
    metrics: pd.DataFrame = field(repr=False)
    """A row per route and measure of latency or cost."""
    cases: pd.DataFrame = field(repr=False)
    """A row per case, changed or not."""
    replies: pd.DataFrame = field(repr=False)
    """A row per case, side and sample."""
    results: pd.DataFrame = field(repr=False)
    """A row per case, side, sample and check."""
    reply_files: list[str] = field(repr=False)
    result_files: list[str] = field(repr=False)
    """With `reply_files`, the Parquet files behind `results` and `replies`."""


def compare(
    model: str | None = None, dataset: str | None = None, *, project: str | os.PathLike[str] | None = None
) -> Comparison:
    """Compare a model with the baseline, as `regress compare` does. It buys the replies that are not stored.

    The defaults are those of `load_comparison`. A run that breaks before it has results raises RegressError.
    """
    progress = PeriodicLines(lambda line: print(line, file=sys.stderr))
    with Run(Inputs(_root(project), dataset, model, progress=progress)) as run:
        try:
            run.begin()
            run.finish(run_sync(stages.run_all(run)))
        except Exception as error:
            run.fail(message := describe(error))
            raise RegressError(message) from None
        # While no other run can replace it.
        return _comparison(last_run(run.inputs.project, run.inputs.partition))


def load_comparison(
    model: str | None = None, dataset: str | None = None, *, project: str | os.PathLike[str] | None = None
) -> Comparison:
    """The last comparison of a model. It calls no model, and raises RegressError if there is none.

    The defaults are those of `regress compare`: the candidate, the current dataset version, and the project
    in $REGRESS_PROJECT or the current folder.
    """
    opened = with_model(load_project(_root(project)), model)
    return _comparison(last_run(opened, opened.partition(dataset, model)))


def _root(project: str | os.PathLike[str] | None) -> Path:
    return project_root() if project is None else Path(project).expanduser().resolve()


def _comparison(run: LastRun) -> Comparison:
    diff = run.diff
    return Comparison(
        dataset=run.partition.dataset,
        baseline=diff.baseline,
        candidate=run.partition.model,
        verdict=diff.verdict,
        reasons=diff.reasons,
        stale=run.is_stale(),
        rates=_figures(diff.rates, Rate),
        metrics=_figures(diff.metrics, Metric),
        cases=_cases(run),
        replies=_in_order(run.table("replies")),
        results=_in_order(run.table("results")),
        reply_files=[str(path) for path in run.files("replies")],
        result_files=[str(path) for path in run.files("results")],
    )


def _figures(rows: list[Rate] | list[Metric], kind: type[Rate] | type[Metric]) -> pd.DataFrame:
    columns = [name for name in kind.model_fields if name != "tag"]
    frame = pd.DataFrame([row.model_dump() for row in rows], columns=columns)
    return frame.astype(dict.fromkeys(SIDES, "float64"))


def _in_order(table: "pa.Table") -> pd.DataFrame:
    return table.to_pandas().sort_values(["case_id", "side", "sample"], kind="stable", ignore_index=True)


def _cases(run: LastRun) -> pd.DataFrame:
    diff, cases, people = run.diff, run.cases(), read_rulings(run.project.data)
    config = run.project.config
    ruled = apply_rulings(config, cases, run.samples(cases), people, critical_cases(config, cases))
    overall = every_check(read_rows(ruled.samples))
    changes = {"regressed": diff.regressed_cases, "fixed": diff.fixed_cases, "flaky": diff.flaky_cases}
    rows, statuses = [], case_statuses(diff, cases, overall)
    for case in cases:
        pair = overall.cases.get(case.id)
        rows.append(
            {"case_id": case.id, "route": case.route, "input": case.question, "tags": case.tags}
            | {
                "status": statuses[case.id],
                "ruling": change.ruling if (change := diff.rulings.get(case.id)) else None,
            }
            | {side: float(pair.share(side)) if pair else float("nan") for side in SIDES}
            | {f"{change}_checks": named.get(case.id, []) for change, named in changes.items()}
        )
    return pd.DataFrame(rows)
