"""The commands that compare, or prepare a comparison."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from regress_pipeline.cli import options
from regress_pipeline.cli.output import console, described, print_json, say, table
from regress_pipeline.cli.running import current_project, dagster_keeps_runs, opened
from regress_pipeline.errors import RegressError, describe, dollars, plural, some

if TYPE_CHECKING:
    from regress_pipeline.comparison.run import Run
    from regress_pipeline.workflows.only_failing import PartialRun


def compare(
    model: options.ModelArgument = None,
    dataset: options.DatasetOption = None,
    as_json: options.JsonOption = False,
    report_only: options.ReportOnlyOption = None,
    refresh: options.RefreshOption = False,
    max_drop: options.MaxDropOption = None,
    min_ratio: options.MinRatioOption = None,
    samples: options.SamplesOption = None,
    only_failing: Annotated[
        bool, typer.Option("--only-failing", help="Replay just the last run's regressions. Gives no verdict.")
    ] = False,
    batch: options.BatchOption = None,
    no_wait: options.NoWaitOption = False,
    yes: options.YesOption = False,
    verbose: options.VerboseOption = False,
) -> None:
    """Compare a model with the baseline. Exits 0 for pass, 1 for fail, 2 for error, 3 for inconclusive."""
    if only_failing and (refresh or batch or no_wait or max_drop is not None or min_ratio is not None):
        raise RegressError(
            "--batch, --refresh, --max-drop and --min-ratio need a full run. Remove --only-failing."
        )
    gate = {"report_only": report_only, "max_drop": max_drop, "min_ratio": min_ratio, "samples": samples}
    if only_failing:
        _compare_failing(opened(dataset, model, "only-failing", gate=gate, batch=False, yes=yes), as_json)
    opening = opened(dataset, model, refresh=refresh, gate=gate, batch=batch, wait=not no_wait, yes=yes)
    _give_verdict(opening, _compare, as_json, by_dagster=True, verbose=verbose)


def _compare(run: "Run") -> None:
    from regress_pipeline.comparison.stages import run_all
    from regress_pipeline.eventloop import run_sync

    if dagster_keeps_runs():
        from regress_pipeline.orchestration.launch import launch

        launch("compare", run)
    else:
        run.finish(run_sync(run_all(run)))


def _compare_failing(opening: AbstractContextManager["Run"], as_json: bool) -> NoReturn:
    from regress_pipeline.eventloop import run_sync
    from regress_pipeline.workflows.only_failing import PartialRun, replay_failing

    try:
        with opening as run:
            report_only = run.inputs.project.config.gate.report_only
            found = run_sync(replay_failing(run))
            found, _ = run.inputs.screen.by_case(found)
    except Exception as error:
        found = PartialRun(errors=described(error).split("\n"))
    if as_json:
        print_json(found)
    if not as_json or found.errors:
        with redirect_stdout(sys.stderr if as_json or found.dataset is None else sys.stdout):
            _show_partial(found)
    raise typer.Exit(2 if found.errors else int(bool(found.still_regressed) and not report_only))


def _show_partial(run: "PartialRun") -> None:
    from regress_pipeline.report.decisions import command
    from regress_pipeline.report.tables import change_line

    for case in run.cases:
        say(f"  {case.id}", "cyan")
        for change in case.checks:
            if change.change == "regressed":
                say(f"    {' '.join(change_line(change).splitlines())}")
    if run.no_longer_regressed:
        say(f"No longer regressed: {some(run.no_longer_regressed, 20)}", "green")
    for warning in run.warnings:
        say(f"Warning: {warning}", "yellow")
    for error in run.errors:
        say(f"Error: {error}", "magenta")
    if run.dataset is None or run.candidate is None:
        return
    if run.errors:
        found = "the replay cannot be trusted"
    elif run.replayed:
        found = (
            f"{len(run.still_regressed):,} of {plural(len(run.replayed), 'replayed case')} still regressed"
        )
    else:
        found = "no case regressed in the last run, so none was replayed"
    say()
    say(f"PARTIAL, not a verdict: {found}.", "bold yellow")
    say(
        f"Not replayed: {plural(run.not_replayed or 0, 'case')}. The reports are unchanged. "
        f"For a verdict, run `{command('compare', [run.candidate], dataset=run.dataset)}`."
    )


def gate(
    model: options.ModelArgument = None,
    dataset: options.DatasetOption = None,
    as_json: options.JsonOption = False,
    report_only: options.ReportOnlyOption = None,
    max_drop: options.MaxDropOption = None,
    min_ratio: options.MinRatioOption = None,
    samples: options.SamplesOption = None,
    verbose: options.VerboseOption = False,
) -> None:
    """Decide again from stored results, after a policy change. Calls no model; exits as compare does."""
    from regress_pipeline.comparison.stages import make_diff

    gate = {"report_only": report_only, "max_drop": max_drop, "min_ratio": min_ratio, "samples": samples}
    opening = opened(dataset, model, gate=gate)
    _give_verdict(opening, lambda run: run.finish(make_diff(run)), as_json, verbose=verbose)


def _give_verdict(
    opening: AbstractContextManager["Run"],
    work: Callable[["Run"], object],
    as_json: bool,
    *,
    by_dagster: bool = False,
    verbose: bool = False,
) -> NoReturn:
    """Show the verdict that the work ends with, and exit with its code. Any fault makes it `error`."""
    from regress_pipeline.comparison.run import STOPPED
    from regress_pipeline.report import terminal
    from regress_pipeline.report.decisions import command

    with opening as run:
        try:
            run.begin()
            work(run)
        except Exception as error:
            run.fail(describe(error))
            by_dagster = False
        if not by_dagster and dagster_keeps_runs():
            _show_in_dagster(run)
    diff = run.diff or run.broken(STOPPED)
    if as_json:
        print_json(diff)
    if not as_json or diff.verdict == "error":
        with redirect_stdout(sys.stderr if as_json or not diff.rates else sys.stdout):
            terminal.show(console(), diff, verbose=verbose)
            if run.reports and diff.rates:
                report, project = run.reports / "report.html", run.inputs.project
                say(f"Report: {project.shown(report) if project.root == Path.cwd() else report}", "dim")
    if not as_json and diff.verdict == "fail" and any(c.ruling is None for c in diff.reviewable.values()):
        step = command("review", [], model=diff.candidate, dataset=diff.dataset)
        say(f"To rule on the changes in your browser: {step}", "dim")
    raise typer.Exit(diff.exit_code)


def _show_in_dagster(run: "Run") -> None:
    from regress_pipeline.orchestration.launch import record

    try:
        if run.diff and run.reports:
            record(run)
    except Exception:
        print("The Dagster UI could not be told of this verdict. Check DAGSTER_HOME.", file=sys.stderr)


def plan(
    model: options.ModelArgument = None,
    dataset: options.DatasetOption = None,
    refresh: options.RefreshOption = False,
    samples: options.SamplesOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show how many replies a comparison would buy, and about what they would cost. Calls no model."""
    from regress_pipeline.comparison.plan import make_plan
    from regress_pipeline.eventloop import run_sync

    with opened(dataset, model, refresh=refresh, gate={"samples": samples}) as run:
        run.inputs.build_golden()
        found = run_sync(make_plan(run))
    if as_json:
        return print_json(found)
    rows = [[m.model, f"{m.stored:,}", f"{m.to_buy:,}", _dollars(m.cost_usd)] for m in found.parts]
    table(["Model", "Stored", "To buy", "Estimated cost"], rows)
    to_buy = plural(sum(model.to_buy for model in found.replies), "reply", "replies")
    if unjudged := sum(judge.to_buy for judge in found.judges):
        to_buy += f" and up to {plural(unjudged, 'grade or embedding', 'grades or embeddings')}"
    say(f"{to_buy} to buy on {found.dataset}. Estimated cost: {_dollars(found.cost_usd)}.", "bold")
    if pending := found.pending:
        say(f"Pending in a batch, which the next run collects: {plural(pending, 'call')}.", "yellow")
    if found.batch_cost_usd != found.cost_usd:
        say(f"With --batch: {_dollars(found.batch_cost_usd)}. Prompt caching may lower both.")
    if found.confirmations_guessed:
        say("Confirmations are a guess: none if the models agree, several a case if a route looks worse.")
    elif found.confirmations and found.confirmations.to_buy:
        say("These confirmations are the gate's next step, which may lead to more.")
    elif found.confirmations and unjudged:
        say("The judges' grades may lead to confirmations, which are not counted here.")
    if found.cost_usd is None:
        needed = "" if found.max_cost_usd is None else " With max_cost_usd set, the run needs one to start."
        say(f"Give a model of unknown price a `price` in regress.yaml.{needed}")
    elif found.max_cost_usd is not None and found.cost_usd > found.max_cost_usd:
        say(f"That is over max_cost_usd ({found.max_cost_usd:g}), where the run would stop.", "yellow")


def _dollars(amount: float | None) -> str:
    return "unknown" if amount is None else dollars(amount)


def partition(model: options.ModelArgument = None, dataset: options.DatasetOption = None) -> None:
    """Print the comparison's Dagster partition, DATASET|MODEL, for `dagster asset materialize`."""
    print(current_project().partition(dataset, model).key)
