"""The commands that test the suite itself: its checks, and its judges."""

from pathlib import Path
from typing import Annotated

import typer

from regress_pipeline.cli.options import DatasetOption, JsonOption, ModelArgument, YesOption
from regress_pipeline.cli.output import print_result, say
from regress_pipeline.cli.running import dagster_keeps_runs, opened
from regress_pipeline.errors import RegressError, plural


def audit(
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
    judges: Annotated[
        bool, typer.Option("--judges", help="Ask the judges about what the rest miss. This costs money.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most mutations of one kind on one route.")] = 2000,
    yes: YesOption = False,
) -> None:
    """Damage the baseline's replies as upgrades do, and see how many the checks catch. Calls no model."""
    from regress_pipeline.workflows.audit.report import show
    from regress_pipeline.workflows.audit.run import run_audit

    with opened(dataset, kind="audit", yes=yes) as run:
        run.inputs.build_golden()
        found = run_audit(run, judges=judges, limit=limit)
        if dagster_keeps_runs():
            from regress_pipeline.orchestration.audit import record

            run.inputs.default_to_baseline()
            record(run.inputs.partition, found)
    print_result(found, show, as_json)


def judge_audit(
    model: ModelArgument = None,
    dataset: DatasetOption = None,
    write: Annotated[Path | None, typer.Option(help="A new CSV, for you to label.")] = None,
    read: Annotated[Path | None, typer.Option(help="That CSV, labelled.")] = None,
    size: Annotated[int, typer.Option(min=1, help="With --write: the most rows.")] = 40,
    check: Annotated[str | None, typer.Option(help="Only the check of this name.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Label a sample of the judges' calls, and see how often they agree with you. Calls no model."""
    from regress_pipeline.cli.views.judge_audit import show_audit
    from regress_pipeline.comparison.judge_calls import stored_calls
    from regress_pipeline.eventloop import run_sync
    from regress_pipeline.workflows import judge_audit as audit

    if (write is None) == (read is None):
        raise RegressError("Give either --write FILE, for a sample to label, or --read FILE, once you have.")
    if write and as_json:
        raise RegressError("--json goes with --read. Remove it.")
    with opened(dataset, model) as run:
        calls = run_sync(stored_calls(run, check))
    if write:
        written = plural(audit.write_sheet(write, calls, size), "call")
        say(f"Wrote {written} of {len(calls):,} to {write}.", "bold")
        say(
            "Under `label`, write pass if `output` meets the row's rubric, criteria or reference, and fail "
            "if not. Where there is an `other_output`, write fail only if `output` is worse. "
            "Then run this again with --read.",
        )
    elif read:
        found = audit.audit(calls, audit.read_labels(read))
        print_result(found, show_audit, as_json)
