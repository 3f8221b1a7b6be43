"""Kept runs in a terminal."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from rich.console import Console

from regress_pipeline.comparison.history import History, RunOfCase
from regress_pipeline.comparison.pruning import Pruning
from regress_pipeline.errors import plural
from regress_pipeline.grouping import grouped
from regress_pipeline.model.run import RunRecord
from regress_pipeline.report.tables import Table
from regress_pipeline.report.terminal import say, show_table

_MOST_ROWS = 30


def show_history(console: Console, history: History) -> None:
    runs = history.runs
    if not runs:
        return say(console, "No run has been kept yet. Run `regress compare`.")
    header = ["Run (UTC)", "Dataset", "Candidate", "Commit", "Verdict", history.case or "Regressed", "Cost"]
    show_table(console, Table(header, [_row(run) for run in runs[:_MOST_ROWS]], names=6))
    if older := len(runs[_MOST_ROWS:]):
        say(console, f"and {plural(older, 'older run')}, which --json lists.", "dim")
    for line in _when_it_broke([run for run in runs if isinstance(run, RunOfCase)]):
        say(console, line, "bold")
    unpriced = sum(run.cost_usd is None for run in runs)
    but = f", leaving out {unpriced:,} whose cost is unknown" if unpriced else ""
    about = "about " * any(run.estimated_usd for run in runs)
    say(console, f"{plural(len(runs), 'run')} cost {about}${history.cost_usd:.4f} in total{but}.", "bold")


def _row(run: RunRecord) -> list[str]:
    outcome = "" if run.verdict in ("error", None) else f"{run.regressed:,}"
    if isinstance(run, RunOfCase):
        outcome = f"{run.status} ({', '.join(run.checks)})" if run.checks else run.status
    cost = "unknown" if run.cost_usd is None else f"{'about ' * bool(run.estimated_usd)}${run.cost_usd:.4f}"
    return [run.id, run.dataset or "", _who(run), (run.commit or "")[:8], run.verdict or "", outcome, cost]


def _who(run: RunRecord) -> str:
    if run.refresh or run.kind != "compare":
        return f"{run.candidate or 'the baseline'} ({'refresh' if run.refresh else run.kind})"
    return run.candidate or ""


def _when_it_broke(runs: list[RunOfCase]) -> Iterator[str]:
    """For each model that the case regresses on now, the first run of that streak."""
    for model, own in grouped((_who(run), run) for run in runs if run.status != "error").items():
        if streak := list(takewhile(lambda run: run.status == "regressed", own)):
            before = own[len(streak) :]
            then = f"It was {before[0].status} in {_named(before[0])}" if before else "No earlier run is kept"
            yield f"On {model}, it has been regressed since {_named(streak[-1])}. {then}."


def _named(run: RunRecord) -> str:
    return f"run {run.id}" + (f" (commit {run.commit[:8]})" if run.commit else "")


def show_pruning(console: Console, pruning: Pruning, *, done: bool) -> None:
    for (dataset, model), count in Counter((run.dataset, _who(run)) for run in pruning.runs).items():
        say(console, f"  {plural(count, 'old run')} of {model} on {dataset}")
    for model, count in pruning.answered_by.most_common():
        say(console, f"  {plural(count, 'stored reply', 'stored replies')} from {model}")
    if not (pruning.runs or pruning.keys):
        return say(console, "There is nothing to remove.", "bold")
    replies = plural(len(pruning.keys), "stored reply", "stored replies")
    what = f"{plural(len(pruning.runs), 'run')} and {replies}, which cost ${pruning.cost_usd:.4f} to buy"
    say(console, f"Removed {what}." if done else f"This would remove {what}. To do so, add --yes.", "bold")
