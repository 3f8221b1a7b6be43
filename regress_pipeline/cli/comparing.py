"""The commands that compare, or prepare a comparison."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from regress_pipeline.cli import options
from regress_pipeline.cli.output import console, described, print_json, print_result
from regress_pipeline.cli.running import current_project, dagster_keeps_runs, give_verdict, opened
from regress_pipeline.errors import RegressError

if TYPE_CHECKING:
    from regress_pipeline.comparison.run import Run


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
    work = _materialize if dagster_keeps_runs() else _run_stages
    give_verdict(opening, work, as_json, by_dagster=True, verbose=verbose)


def _materialize(run: "Run") -> None:
    from regress_pipeline.orchestration.launch import launch

    launch("compare", run)


def _run_stages(run: "Run") -> None:
    from regress_pipeline.comparison.stages import run_all
    from regress_pipeline.eventloop import run_sync

    run.finish(run_sync(run_all(run)))


def _compare_failing(opening: AbstractContextManager["Run"], as_json: bool) -> NoReturn:
    from regress_pipeline.cli.views.triage import show_partial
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
        print_json(found.model_dump_json(indent=1))
    if not as_json or found.errors:
        show_partial(console(stderr=as_json or found.dataset is None), found)
    raise typer.Exit(2 if found.errors else int(bool(found.still_regressed) and not report_only))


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
    give_verdict(
        opened(dataset, model, gate=gate), lambda run: run.finish(make_diff(run)), as_json, verbose=verbose
    )


def plan(
    model: options.ModelArgument = None,
    dataset: options.DatasetOption = None,
    refresh: options.RefreshOption = False,
    samples: options.SamplesOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show how many replies a comparison would buy, and about what they would cost. Calls no model."""
    from regress_pipeline.cli.views.comparing import show_plan
    from regress_pipeline.comparison.plan import make_plan
    from regress_pipeline.eventloop import run_sync

    with opened(dataset, model, refresh=refresh, gate={"samples": samples}) as run:
        run.inputs.build_golden()
        found = run_sync(make_plan(run))
    print_result(found, show_plan, as_json)


def noise(
    model: Annotated[str | None, typer.Argument(help="A key under `models`. Default: the baseline.")] = None,
    dataset: options.DatasetOption = None,
    samples: Annotated[int, typer.Option(min=2, help="Samples of each case.")] = 6,
    refresh: Annotated[bool, typer.Option("--refresh", help="Buy them again.")] = False,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Run a model against itself, to see its flaky cases and how often a fixed threshold would cry wolf."""
    from regress_pipeline.cli.views.comparing import show_noise
    from regress_pipeline.comparison.noise import measure_noise
    from regress_pipeline.eventloop import run_sync

    with opened(dataset, kind="noise", refresh=refresh, yes=yes) as run:
        found = run_sync(measure_noise(run, model, samples))
    print_result(run.inputs.screen(found), show_noise, as_json)


def partition(model: options.ModelArgument = None, dataset: options.DatasetOption = None) -> None:
    """Print the comparison's Dagster partition, DATASET|MODEL, for `dagster asset materialize`."""

    print(current_project().partition(dataset, model).key)
