"""The commands that read past runs, and remove old ones."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Annotated

import typer

from regress_pipeline.cli.options import DatasetOption, JsonOption, ModelOption
from regress_pipeline.cli.output import print_json, say, table
from regress_pipeline.cli.running import current_project
from regress_pipeline.errors import plural, some
from regress_pipeline.grouping import grouped

if TYPE_CHECKING:
    from regress_pipeline.comparison.history import RunOfCase
    from regress_pipeline.model.run import RunRecord
    from regress_pipeline.workflows.rank import Standing

_MOST_ROWS = 30


def show(
    case: Annotated[str, typer.Argument(help="A case's id.")],
    model: ModelOption = None,
    dataset: DatasetOption = None,
) -> None:
    """Print one case in full: what it asks and expects, both models' replies, and every check."""
    from regress_pipeline.cli.case import show_case
    from regress_pipeline.comparison.latest import nearest_run

    project = current_project(model)
    partition = project.partition(dataset, model)
    show_case(nearest_run(project, partition), partition, case)


def rank(dataset: DatasetOption = None, as_json: JsonOption = False) -> None:
    """Set the compared models side by side on verdict, quality, latency and cost. Calls no model."""
    from regress_pipeline.report.tables import nothing_read
    from regress_pipeline.workflows.rank import rank_models

    project = current_project()
    found = rank_models(project, project.dataset(dataset))
    if as_json:
        return print_json(found)
    standings = [*found.models, *filter(None, [found.baseline])]
    headers = ["Model", "Verdict", "Quality", "Regressed", "Fixed", "Latency", "Cost per 1,000"]
    table(headers, [_cells(standing) for standing in standings])
    say(
        f"On {found.dataset}, best first. Quality: cases that pass every check. "
        "Latency and cost are means over cases.",
        "dim",
    )
    if unread := sorted({route for standing in found.models for route in standing.unread_routes}):
        say(f"Unread: {nothing_read(unread)}, so quality there is only a matter of form.", "yellow")
    if stale := [standing.model for standing in found.models if standing.stale]:
        say(f"The project or the thresholds changed since these were compared: {some(stale, 20)}.", "yellow")
    if found.not_compared:
        say(f"Not compared yet: {some(found.not_compared, 20)}. Run `regress compare MODEL`.")


def _cells(standing: "Standing") -> list[str]:
    from regress_pipeline.report.tables import percent

    latency, cost = standing.latency_ms, standing.cost_usd
    return [
        standing.model,
        (standing.verdict or "(baseline)")
        + " (stale)" * standing.stale
        + " (unread)" * bool(standing.unread_routes),
        percent(standing.quality),
        *("-" if count is None else f"{count:,}" for count in (standing.regressed, standing.fixed)),
        "unknown" if latency is None else f"{latency:,.0f} ms",
        "unknown" if cost is None else f"${cost * 1000:,.2f}",
    ]


def history(
    case: Annotated[str | None, typer.Argument(help="A case's id, to see how it did in each run.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List past runs, newest first, and what they cost. Calls no model."""
    from regress_pipeline.comparison.history import RunOfCase, read_history
    from regress_pipeline.config.project import config_file, data_folder, project_root

    found = read_history(data_folder(config_file(project_root()).parent), case)
    if as_json:
        return print_json(found)
    runs = found.runs
    if not runs:
        return say("No run has been kept yet. Run `regress compare`.")
    header = ["Run (UTC)", "Dataset", "Candidate", "Commit", "Verdict", found.case or "Regressed", "Cost"]
    table(header, [_row(run) for run in runs[:_MOST_ROWS]])
    if older := len(runs[_MOST_ROWS:]):
        say(f"and {plural(older, 'older run')}, which --json lists.", "dim")
    for line in _when_it_broke([run for run in runs if isinstance(run, RunOfCase)]):
        say(line, "bold")
    unpriced = sum(run.cost_usd is None for run in runs)
    but = f", leaving out {unpriced:,} whose cost is unknown" if unpriced else ""
    about = "about " * any(run.estimated_usd for run in runs)
    say(f"{plural(len(runs), 'run')} cost {about}${found.cost_usd:.4f} in total{but}.", "bold")


def _row(run: "RunRecord") -> list[str]:
    from regress_pipeline.comparison.history import RunOfCase

    outcome = "" if run.verdict in ("error", None) else f"{run.regressed:,}"
    if isinstance(run, RunOfCase):
        outcome = f"{run.status} ({', '.join(run.checks)})" if run.checks else run.status
    cost = "unknown" if run.cost_usd is None else f"{'about ' * bool(run.estimated_usd)}${run.cost_usd:.4f}"
    return [run.id, run.dataset or "", _who(run), (run.commit or "")[:8], run.verdict or "", outcome, cost]


def _who(run: "RunRecord") -> str:
    if run.refresh or run.kind != "compare":
        return f"{run.candidate or 'the baseline'} ({'refresh' if run.refresh else run.kind})"
    return run.candidate or ""


def _when_it_broke(runs: list["RunOfCase"]) -> Iterator[str]:
    """For each model that the case regresses on now, the first run of that streak."""
    for model, own in grouped((_who(run), run) for run in runs if run.status != "error").items():
        if streak := list(takewhile(lambda run: run.status == "regressed", own)):
            before = own[len(streak) :]
            then = f"It was {before[0].status} in {_named(before[0])}" if before else "No earlier run is kept"
            yield f"On {model}, it has been regressed since {_named(streak[-1])}. {then}."


def _named(run: "RunRecord") -> str:
    return f"run {run.id}" + (f" (commit {run.commit[:8]})" if run.commit else "")


def prune(
    keep: Annotated[int, typer.Option(min=0, help="How many runs stay, of each model on each dataset.")] = 50,
    yes: Annotated[bool, typer.Option("--yes", help="Remove them. Without this, nothing changes.")] = False,
) -> None:
    """Show the old runs, and the stored replies that only they read. With --yes, remove them."""
    from regress_pipeline.comparison.pruning import plan_pruning

    pruning = plan_pruning(current_project(), keep)
    if yes:
        pruning.carry_out()
    for (dataset, model), count in Counter((run.dataset, _who(run)) for run in pruning.runs).items():
        say(f"  {plural(count, 'old run')} of {model} on {dataset}")
    for model, count in pruning.answered_by.most_common():
        say(f"  {plural(count, 'stored reply', 'stored replies')} from {model}")
    if not (pruning.runs or pruning.keys):
        return say("There is nothing to remove.", "bold")
    replies = plural(len(pruning.keys), "stored reply", "stored replies")
    what = f"{plural(len(pruning.runs), 'run')} and {replies}, which cost ${pruning.cost_usd:.4f} to buy"
    say(f"Removed {what}." if yes else f"This would remove {what}. To do so, add --yes.", "bold")
