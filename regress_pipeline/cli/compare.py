"""`regress compare`."""

import sys
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from regress_pipeline.cli import options
from regress_pipeline.cli.output import console
from regress_pipeline.cli.running import give_verdict, opened
from regress_pipeline.errors import RegressError, describe

if TYPE_CHECKING:
    from regress_pipeline.comparison.engine import Engine


def compare(
    model: options.ModelArgument = None,
    dataset: options.DatasetOption = None,
    as_json: options.JsonOption = False,
    report_only: options.ReportOnlyOption = False,
    refresh: options.RefreshOption = False,
    max_drop: options.MaxDropOption = None,
    min_ratio: options.MinRatioOption = None,
    samples: options.SamplesOption = None,
    only_failing: Annotated[
        bool, typer.Option("--only-failing", help="Replay just the last run's regressions. Gives no verdict.")
    ] = False,
) -> None:
    """Compare a model with the baseline. Exits 0 for pass, 1 for fail, 2 for error, 3 for inconclusive."""
    if only_failing:
        if refresh or max_drop is not None or min_ratio is not None:
            raise RegressError(
                "--refresh, --max-drop and --min-ratio need a full run. Remove --only-failing."
            )
        _compare_failing(model, dataset, samples, as_json=as_json, report_only=report_only)

    gate = {
        "report_only": report_only or None,
        "max_drop": max_drop,
        "min_ratio": min_ratio,
        "samples": samples,
    }
    give_verdict(opened(dataset, model, refresh=refresh, gate=gate), _materialize, as_json)


def _materialize(engine: "Engine") -> None:
    from regress_pipeline.orchestration.launch import launch

    launch("compare", engine)


def _compare_failing(
    model: str | None, dataset: str | None, samples: str | None, *, as_json: bool, report_only: bool
) -> NoReturn:
    from regress_pipeline.cli.views.triage import show_partial
    from regress_pipeline.eventloop import run_sync
    from regress_pipeline.workflows.only_failing import PartialRun, replay_failing

    try:
        with opened(dataset, model, gate={"samples": samples}) as engine:
            report_only = report_only or engine.project.config.gate.report_only
            run = run_sync(replay_failing(engine))
    except Exception as error:
        run = PartialRun(errors=describe(error).split("\n"))
    if as_json:
        sys.stdout.buffer.write(run.model_dump_json(indent=1).encode() + b"\n")
    if not as_json or run.errors:
        show_partial(console(stderr=as_json or run.dataset is None), run)
    raise typer.Exit(run.exit_code(report_only))
